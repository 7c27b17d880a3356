# Bash completion for `git snap`. Git's own completion calls this, and sets words, cword and cur.
_git_snap() {
    local first=$((${__git_cmd_idx:-1} + 1)) value
    COMPREPLY=()
    while IFS=$'\t' read -r value _; do
        # Quoted, because a session's name may come from another clone.
        printf -v value '%q ' "$value"
        COMPREPLY+=("$value")
    done < <(__git snap __complete "${words[@]:first:cword-first}" "$cur")
}
