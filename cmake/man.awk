# Prepares a page of the manual for lowdown's man output. Takes the variable `name`: "page - summary".

NR == 1 { print "# NAME\n\n" name "\n\n# DESCRIPTION"; next }

# Tables are cramped in a terminal, so each row after the header becomes a term and its definition.
/^\|---/ { in_table = 1; next }
/^\|/ {
    if (in_table && split($0, cells, / *\| */)) {
        print cells[2] "\n: " cells[3] (cells[4] == "" ? "" : "; default: " cells[4]) "\n"
    }
    next
}

{ in_table = 0; print }
