# Completion of cachecc for fish.
function __cachecc_candidates
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    $before[1] complete $before[2..-1] "$current" 2>/dev/null
end
complete -c cachecc -f -n 'count (__cachecc_candidates) >/dev/null' -a '(__cachecc_candidates)'
