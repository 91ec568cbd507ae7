#!/usr/bin/env bash
# Boots Debian's own kernel under QEMU, and there runs `doctor`, the sandbox's tests and the default Run.
#
#   scripts/old_kernel.sh [COMMAND]
#
# COMMAND takes the place of those three. Run it on Debian for x86-64, with the project's environment
# active and qemu-system-x86 and cpio installed. The guest has no network, and can only read this machine.
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
checks="evopolicygym doctor && pytest $project/tests/*/test_*_sandbox.py && evopolicygym run CartPole-v1"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends/ { print $2 }')
apt-get download -qq busybox-static "$kernel"
dpkg -x busybox-static_*.deb initrd
modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p)
patterns=("${modules[@]/#/*/}")
dpkg --fsys-tarfile "$kernel"_*.deb |
    tar -x -C initrd --transform 's|.*/||' --wildcards '*/vmlinuz-*' "${patterns[@]/%/.ko}"
mv initrd/vmlinuz-* vmlinuz

cat >initrd/checks <<END
export PATH=${PATH@Q} HOME=/run/work TMPDIR=/run/work LANG=C.UTF-8 PYTEST_ADDOPTS='-p no:cacheprovider'
cd /run/work && uname -r && ${1:-$checks}
END
cat >initrd/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin
for module in ${modules[*]}; do insmod /\$module.ko; done
mkdir /host
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mount -t tmpfs run /host/run
mkdir -m 1777 /host/run/work /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
ip link set lo up
cp /checks /host/run
chroot /host /bin/bash /run/checks && echo "All passed."
poweroff -f
END
chmod +x initrd/init
(cd initrd && find . | cpio --quiet -o -H newc) >initrd.cpio

qemu-system-x86_64 -accel tcg -cpu max -m 3G -nic none -nographic -no-reboot \
    -kernel vmlinuz -initrd initrd.cpio -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null | tee console
grep -q '^All passed' console
