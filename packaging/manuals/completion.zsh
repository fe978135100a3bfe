_seactl_complete() {
    case $1 in
    name) compadd -- ${(f)"$(seactl list 2>/dev/null | awk 'NR > 1 { print $1 }')"} ;;
    session) _seactl_complete name; _files -g '*.seadb(-.)' ;;
    file) _files ;;
    folder) _files -/ ;;
    program) _alternative 'commands:command:_command_names -e' 'files:file:_files' ;;
    pid) _pids ;;
    unit) compadd -- ${(f)"$(systemctl list-unit-files --type=service --no-legend 2>/dev/null | cut -d' ' -f1)"} ;;
    esac
}

if [[ $service == seatraced ]]; then
    _seactl_options seatraced
elif ((CURRENT == 2)) || [[ $words[2] == help ]]; then
    _describe command commands
else
    shift words
    ((CURRENT--))
    _seactl_options $words[1]
fi
