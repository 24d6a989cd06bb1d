# The counterpart of lmod.lua for Tcl modulefiles, under Lmod and Environment Modules alike. Every new Tcl
# interpreter finds it through TCL_LIBRARY, in place of Tcl's own init.tcl.

if {[info exists env(_TORCH_ENV_TCL_LIBRARY)]} {
    set tcl_library $env(_TORCH_ENV_TCL_LIBRARY)
} else {
    set tcl_library [::tcl::pkgconfig get scriptdir,runtime]
}
source $tcl_library/init.tcl

namespace eval ::torch_env {
    foreach command {exec file open} {
        rename ::$command ::torch_env::real_$command
    }

    proc withhold {kind} {
        chan puts stderr "\n@torch-env-withheld $kind "
    }

    # Modulefiles get interpreters of their own, which lack the module system's procedures.
    proc in_module_system {} {
        llength [info procs ::execute-modulefile]
    }
}

proc exec {args} {
    set caller [expr {[info level] > 1 ? [lindex [info level -1] 0] : ""}]
    # These are how the module system runs a command for a modulefile.
    if {[::torch_env::in_module_system] && ![regexp {^(::)?(system|execSh)} $caller]} {
        return [uplevel 1 [list ::torch_env::real_exec {*}$args]]
    }
    ::torch_env::withhold [expr {[string match *system $caller] ? "action" : "query"}]
    return ""
}

proc file {action args} {
    set changes {copy delete link mkdir rename tempfile}
    if {[llength $args] > 1} {
        lappend changes atime attributes mtime
    }
    # Tcl takes any unambiguous beginning of the name.
    if {[lsearch -glob $changes $action*] >= 0} {
        ::torch_env::withhold action
        return ""
    }
    uplevel 1 [list ::torch_env::real_file $action {*}$args]
}

proc open {path {access r} args} {
    if {[string match |* $path] || [regexp {^[wa]|\+|WR} $access]} {
        ::torch_env::withhold [expr {[string match |* $path] ? "query" : "action"}]
        return [::torch_env::real_open /dev/null r+]
    }
    ::torch_env::real_open $path $access {*}$args
}
