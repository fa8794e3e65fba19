#!/bin/bash
# with-sshd.sh COMMAND...: runs the command in a network namespace that has a real sshd on loopback. The `ssh` on its
# PATH reaches that server as the host `farm`, whose login prints a banner as many do. Each ssh writes its process id
# to the file $SSH_PIDS, and the host's PATH is the caller's. Needs root, openssh-server, openssh-client and iproute2.
set -euo pipefail
[ -n "${IN_SSH_NAMESPACE:-}" ] || IN_SSH_NAMESPACE=1 exec unshare --net "$0" "$@"
folder=$(mktemp --directory)
trap 'kill $(jobs -p); rm -rf "$folder"' EXIT
ip link set lo up

ssh-keygen -q -t ed25519 -N '' -f "$folder/host_key"
ssh-keygen -q -t ed25519 -N '' -f "$folder/user_key"
echo "farm $(cat "$folder/host_key.pub")" > "$folder/known_hosts"
cat > "$folder/sshd_config" << CONF
ListenAddress 127.0.0.1:2222
HostKey $folder/host_key
AuthorizedKeysFile $folder/user_key.pub
PidFile $folder/sshd.pid
AuthenticationMethods publickey
StrictModes no
ForceCommand printf 'Welcome to the farm'; PATH=$(printf %q "$PATH"); eval "\$SSH_ORIGINAL_COMMAND"
CONF
cat > "$folder/ssh_config" << CONF
Host farm
    HostName 127.0.0.1
    Port 2222
    HostKeyAlias farm
Host *
    IdentityFile $folder/user_key
    IdentitiesOnly yes
    UserKnownHostsFile $folder/known_hosts
CONF
mkdir -p "$folder/bin" /run/sshd
export SSH_PIDS=$folder/ssh.pids
printf '#!/bin/bash\necho $$ >> %q\nexec %q -F %q "$@"\n' "$SSH_PIDS" "$(command -v ssh)" "$folder/ssh_config" \
    > "$folder/bin/ssh"
chmod +x "$folder/bin/ssh"

/usr/sbin/sshd -D -f "$folder/sshd_config" -E "$folder/sshd.log" &
until [ -s "$folder/sshd.pid" ]; do
    kill -0 $! || { cat "$folder/sshd.log" >&2; exit 1; }
    sleep 0.05
done
PATH=$folder/bin:$PATH "$@"
