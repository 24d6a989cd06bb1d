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

    proc withhold {kind {text ""}} {
        set told stderr
        catch {set told [real_open $::env(_TORCH_ENV_TOLD) w]}
        chan puts $told "\n@torch-env-withheld $kind $text"
        if {$told ne "stderr"} {
            close $told
        }
    }

    # As is_users_own in prolog/core/ownership.hpp.
    proc is_own {file} {
        if {![info exists ::env(_TORCH_ENV_USER)] || $::env(_TORCH_ENV_USER) == 0} {
            return 0
        }
        # Links are resolved in all but the last part.
        set path [real_file normalize $file/x]
        if {[info exists ::env(_TORCH_ENV_SITE)] && $::env(_TORCH_ENV_SITE) ne ""
            && [string first $::env(_TORCH_ENV_SITE)/ $path] == 0} {
            return 0
        }
        while {[set path [real_file dirname $path]] ne "/"} {
            if {![catch {real_file stat $path status}] && $status(uid) == $::env(_TORCH_ENV_USER)} {
                return 1
            }
        }
        return 0
    }

    # An rc file that only names defaults, aliases and hidden versions is data.
    proc is_plain_rc {file} {
        if {![regexp {(/\.version|modulerc[^/]*)$} $file] || [catch {real_open $file} stream]} {
            return 0
        }
        set text [chan read $stream]
        chan close $stream
        set plain {^\s*(#.*|(module-(version|alias|hide)|hide-\w+|set\s+ModulesVersion)\s[-\w\s/.+"]*)?$}
        expr {[lsearch -regexp -not [split $text \n] $plain] < 0}
    }

    # Whether a file of code must not be evaluated. Whoever installed Tcl, Lmod or torch-env did not write it.
    proc skips {file} {
        set ours [real_file dirname $::env(TCL_LIBRARY)]
        if {[string first $ours/ $file] == 0 || [string first $::tcl_library/ $file] == 0
            || ([info exists ::env(_TORCH_ENV_FOR_JOB)] && $::env(_TORCH_ENV_FOR_JOB)) || ![is_own $file]
            || [is_plain_rc $file]} {
            return 0
        }
        withhold own $file
        return 1
    }

    # Environment Modules 5.2 reads a modulefile or an rc file into this variable, and then evaluates it.
    proc on_content {args} {
        if {[skips $::ModulesCurrentModulefile]} {
            set ::modcontent "#%Module"
        }
    }
    trace add variable ::modcontent write ::torch_env::on_content

    # 5.5 evaluates what this procedure returns. It is defined by the time that an interpreter is made.
    proc on_interp {args} {
        trace remove execution ::interp enter ::torch_env::on_interp
        if {[llength [info procs ::getModuleContent]]} {
            rename ::getModuleContent ::realGetModuleContent
            proc ::getModuleContent {file args} {
                if {[::torch_env::skips $file]} {
                    return "#%Module"
                }
                realGetModuleContent $file {*}$args
            }
        }
    }
    trace add execution ::interp enter ::torch_env::on_interp

    proc on_source {command args} {
        if {[skips [lindex $command end]]} {
            error "a file of the user's is not evaluated"
        }
    }
    trace add execution ::source enter ::torch_env::on_source

    # Modulefiles get interpreters of their own, which lack the module system's procedures.
    proc in_module_system {} {
        llength [info procs ::execute-modulefile]
    }

    withhold guarded
}

proc exec {args} {
    set caller [expr {[info level] > 1 ? [lindex [info level -1] 0] : ""}]
    # These are how the module system runs a command for a modulefile.
    if {[::torch_env::in_module_system] && ![regexp {^(::)?(system|execSh)} $caller]} {
        set program [lindex [auto_execok [lindex $args 0]] 0]
        if {$program ne "" && [::torch_env::is_own $program]} {
            lset args 0 /usr/bin/[file tail $program]
        }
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
