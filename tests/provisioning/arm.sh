# shellcheck shell=bash
# For tests/run-platforms: a C compiler and C library for 64-bit ARM Linux, and qemu.
# shellcheck disable=SC2034
only_by_name=true

fetch() {
  debian bookworm {binutils,cpp-12,gcc-12}-aarch64-linux-gnu \
    {libc6,libc6-dev,libgcc-s1,libgcc-12-dev,libstdc++6,linux-libc-dev}-arm64-cross
  # It is a static program. Bookworm's lacks the terminal call TCGETS2, and forgets ignored signals.
  debian trixie qemu-user
  mv usr/bin/qemu-aarch64 qemu
  rm -r usr/bin/qemu-* usr/share

  # The compiler was built to be installed, so it has to be told where its files are.
  cat > cc << 'END'
#!/bin/sh
root=${0%/*}
export LD_LIBRARY_PATH="$root/usr/lib/x86_64-linux-gnu"
exec "$root/usr/bin/aarch64-linux-gnu-gcc-12" --sysroot="$root" -fno-use-linker-plugin "$@"
END
  chmod +x cc
}
