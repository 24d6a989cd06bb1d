# Prepares a page of the manual for lowdown's man output. Takes the variable `name`: "page - summary".

NR == 1 { print "# NAME\n\n" name; next }
/^## Synopsis/ { print "# SYNOPSIS"; in_synopsis = 1; next }
!described && (in_synopsis ? /^## / : /./) { print "# DESCRIPTION\n"; described = 1 }

# A link to another page of the manual leads nowhere from here.
{
    while (match($0, /\[[^]]*\]\([^)]*\)/)) {
        $0 = substr($0, 1, RSTART - 1) substr($0, RSTART + 1, index(substr($0, RSTART), "](") - 2) \
            substr($0, RSTART + RLENGTH)
    }
}

# Tables are cramped in a terminal, so each row after the header becomes a term and its definition.
/^\|---/ { in_table = 1; next }
/^\|/ {
    gsub(/\\\|/, "\001")
    if (in_table && split($0, cells, / *\| */)) {
        gsub("\001", "|", cells[2])
        print cells[2] "\n: " cells[3] (cells[4] == "" ? "" : "; default: " cells[4]) "\n"
    }
    next
}

{ in_table = 0; print }
