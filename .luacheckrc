std = "lua54"
max_line_length = 110
read_globals = { "host" }
exclude_files = { "build*/" }
files["modulefiles"] = {
    read_globals = {
        "add_property", "depends_on", "family", "isloaded", "LmodError", "mode", "myFileName",
        "myModuleVersion", "pathJoin", "prepend_path", "setenv", "subprocess", "whatis",
    },
}
