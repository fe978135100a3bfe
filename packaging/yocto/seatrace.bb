# Copy this into a layer as seatrace_git.bb, and name your checkout in local.conf:
#   EXTERNALSRC:pn-seatrace = "/path/to/seatrace"
# The manual's page on platforms says what has been checked.
SUMMARY = "System-wide profiler and tracer"
LICENSE = "CLOSED"

# openembedded-core lacks libdeflate, libtracecmd, libutf8proc, protobuf-c, stb, uthash and yajl,
# so other layers must have them.
DEPENDS = "acl binutils elfutils libdeflate libtracecmd libtraceevent libtracefs libutf8proc libuv protobuf-c \
           protobuf-c-native sqlite3 stb uthash xxhash yajl zlib zstd"

inherit cmake pkgconfig externalsrc systemd useradd

PACKAGECONFIG ??= "symbolizer ${@bb.utils.filter('DISTRO_FEATURES', 'systemd', d)}"
PACKAGECONFIG[systemd] = "-DSEATRACE_SYSTEMD=ON,-DSEATRACE_SYSTEMD=OFF,systemd"
PACKAGECONFIG[viewer] = "-DSEATRACE_VIEWER=ON,-DSEATRACE_VIEWER=OFF,libevent"
PACKAGECONFIG[adapters] = "-DSEATRACE_ADAPTERS=ON,-DSEATRACE_ADAPTERS=OFF"
PACKAGECONFIG[symbolizer] = "-DSEATRACE_SYMBOLIZER=ON,-DSEATRACE_SYMBOLIZER=OFF"

SYSTEMD_SERVICE:${PN} = "${@bb.utils.contains('PACKAGECONFIG', 'systemd', 'seatraced.socket', '', d)}"
USERADD_PACKAGES = "${PN}"
USERADD_PARAM:${PN} = "--system --no-create-home --user-group seatrace"

# Programs load the libraries by their plain names, so those are not files for development.
SOLIBS = ".so"
FILES_SOLIBSDEV = ""
INSANE_SKIP:${PN} += "dev-so"
FILES:${PN} += "${nonarch_libdir}/systemd ${nonarch_libdir}/sysusers.d"

# sea_runtool alone needs Python.
PACKAGES =+ "${PN}-runtool"
FILES:${PN}-runtool = "${bindir}/sea_runtool*"
RDEPENDS:${PN}-runtool = "${PN} python3"
