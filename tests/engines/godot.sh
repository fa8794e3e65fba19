#!/bin/bash
# godot.sh install: puts Godot in a small Debian unstable under build/godot, since Debian 12 has only Godot 3.
# godot.sh PROJECT ARGUMENT...: runs that Godot on a project's folder, with a virtual screen and software Vulkan.
# There `lightfarm` and `ssh` are those on the caller's PATH. Both need root, and the right to mount and to change the root
# directory.
set -euo pipefail
system=$(realpath "$(dirname "$0")/../..")/build/godot

install_system() {
    [ ! -d "$system" ] || return 0
    local packages=godot,ca-certificates,xvfb,xauth,mesa-vulkan-drivers,libvulkan1,libxcursor1,libxinerama1,libxi6,libxrandr2,libxkbcommon0
    local settings
    settings=$(mktemp)
    apt-config dump Acquire | grep -E 'Check-|Proxy' > "$settings" || true
    rm -rf "$system.new"
    mmdebstrap --variant=essential --include="$packages" --aptopt="$settings" \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' unstable "$system.new"
    rm "$settings"
    mv "$system.new" "$system"
}

# lend PROGRAM...: lets Godot start this system's programs, whose root is at /mnt.
lend() {
    mkdir "$system/tmp/bin"
    for program; do
        printf '#!/bin/bash\nPATH=%q exec /usr/sbin/chroot /mnt %q "$@"\n' "$PATH" "$program" > "$system/tmp/bin/$program"
        chmod +x "$system/tmp/bin/$program"
    done
}

# Two Godots that fill one shader cache at once report errors. So each takes the first home folder that no other has
# locked, and holds the lock until it ends. Mesa's own cache is safe to share.
take_home() {
    for ((number = 0; ; number++)); do
        home=/home/$number
        mkdir -p "$system$home"
        exec 9< "$system$home"
        if flock --nonblock 9; then return; fi
    done
}

# The mounts are private to this process, and vanish with it. The project is at /srv for lent programs too.
enter_system() {
    mount --rbind / "$system/mnt"
    mount --bind "$1" "$system/mnt/srv"
    mount --bind "$1" "$system/srv"
    mount --rbind /dev "$system/dev"
    mount --rbind /proc "$system/proc"
    mount --types tmpfs tmpfs "$system/tmp"
    lend lightfarm ssh
    ip link set lo up
    take_home
    exec env -i HOME="$home" MESA_SHADER_CACHE_DIR=/var/cache/mesa XDG_CONFIG_HOME=/tmp/config PATH=/tmp/bin:/usr/bin \
        "$(command -v chroot)" "$system" \
        xvfb-run --server-args '-screen 0 1280x800x24' godot --path /srv --audio-driver Dummy "${@:2}"
}

# Under tests/remote/with-sshd.sh it stays in that script's network namespace.
network=(--net)
[ -z "${IN_SSH_NAMESPACE:-}" ] || network=()
case ${1:?give a project, or the word install} in
    install) install_system ;;
    --unshared) enter_system "${@:2}" ;;
    *) exec unshare --mount "${network[@]}" "$0" --unshared "$@" ;;
esac
