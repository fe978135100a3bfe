#!/usr/bin/env bash
# Usage: check_layers.sh ROOT. Checks the C code's includes against `layers`, beside this script. It refuses a folder that
# is not listed, an include that the list does not allow, and a circle of includes between the modules of one folder.
# A module is NAME.c, NAME.h and NAME_private.h. Files in linux/ and windows/ count as their parent folder's.
set -euo pipefail
layers=$(dirname "$(realpath "$0")")/layers
cd "$1"

grep -rnE '^ *# *include ["<]' --include='*.'{c,h} --exclude-dir={tests,examples,'build*',node_modules} -- * | awk '
    function module_of(path) {
        sub(/\/(linux|windows)(\/[a-z]+)*\//, "/", path)
        sub(/(_private)?\.[ch]$/, "", path)
        return path
    }
    function folder_of(path) {
        path = module_of(path)
        sub(/\/?[^\/]*$/, "", path)
        return path
    }
    function refuse(text) {
        print text
        faults++
    }
    function visit(module, trail,    count, i, used) {
        if (state[module] == "open")
            refuse("a circle of includes:" substr(trail, index(trail " ", " " module " ")) " " module)
        if (state[module])
            return
        state[module] = "open"
        count = split(uses[module], used)
        for (i = 1; i <= count; i++)
            visit(used[i], trail " " module)
        state[module] = "done"
    }
    NR == FNR {
        if (NF && $1 != "#")
            for (i = NF; i >= 1; i--)
                below[$1] = below[$1] (i > 1 ? below[$i] : " " $1)
        next
    }
    {
        split($0, parts, /[:"<>]/)
        from = folder_of(parts[1]); to = folder_of(parts[4])
        is_ours = (to in below) || parts[4] ~ /^\.\./
        if (!(from in below) || (is_ours && !index(below[from] " ", " " to " ")))
            refuse($0)
        else if (from == to && module_of(parts[1]) != module_of(parts[4]) && !seen[module_of(parts[1]), module_of(parts[4])]++)
            uses[modules[++module_count] = module_of(parts[1])] = uses[module_of(parts[1])] " " module_of(parts[4])
    }
    END {
        for (m = 1; m <= module_count; m++)
            visit(modules[m], "")
        if (faults)
            print "Dependencies point one way: move what both need to a lower module. .ci/layers lists each folder." >"/dev/stderr"
        exit faults > 0
    }' "$layers" -
