// Linked into the static binaries. A static glibc still loads the modules that the host's
// nsswitch.conf names, and those of another glibc version can crash it. These two are built in.

#include <nss.h>

__attribute__((constructor)) static void use_builtin_sources(void) {
  __nss_configure_lookup("hosts", "files dns");
  __nss_configure_lookup("passwd", "files");
}
