#!/bin/bash
# godot.sh install: puts Godot in a small Debian unstable under build/godot, since Debian 12 has only Godot 3.
# godot.sh PROJECT ARGUMENT...: runs that Godot on a project's folder, with a virtual screen and software Vulkan.
# Both need root, and the right to mount and to change the root directory.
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
    mkdir "$system.new/project"
    mv "$system.new" "$system"
}

# The mounts are private to this process, and vanish with it.
enter_system() {
    mount --bind "$1" "$system/project"
    mount --rbind /dev "$system/dev"
    mount --rbind /proc "$system/proc"
    mount --types tmpfs tmpfs "$system/tmp"
    exec env -i HOME=/root PATH=/usr/bin "$(command -v chroot)" "$system" \
        xvfb-run godot --path /project --audio-driver Dummy "${@:2}"
}

case ${1:?give a project, or the word install} in
    install) install_system ;;
    --unshared) enter_system "${@:2}" ;;
    *) exec unshare --mount --net "$0" --unshared "$@" ;;
esac
