# shellcheck shell=bash
# Completion of cachecc for bash. Where cachecc offers nothing, bash offers files.
_cachecc() {
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2> /dev/null)
}
complete -o default -F _cachecc cachecc
