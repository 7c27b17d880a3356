#!/bin/sh
# Writes the files beside it. It needs the `git snap` of commit 92a24a4 on PATH, which recorded too much.
# All that holds the marker must stay in the clone.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
export HOME="$top/home" GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Tester GIT_AUTHOR_EMAIL=tester@example.invalid
export GIT_COMMITTER_NAME=Tester GIT_COMMITTER_EMAIL=tester@example.invalid
mkdir "$HOME" "$top/work"
cd "$top/work"
git init -q -b main --template= --separate-git-dir=meta
for name in a clash customers.csv hidden.tfvars; do echo "$name" >$name; done
echo '*.bat text' >.gitattributes
git add a clash customers.csv hidden.tfvars .gitattributes
git commit -qm first
git config snap.maxFileSize 20k
for name in customers.csv clash; do git config --add snap.exclude $name; done
git config snap.keyFile .env

# The git folder is in the work tree, and the private store with it.
echo MARKER-description >meta/description
echo MARKER-env >.env
printf 'MARKER-npm\r\n' >.npmrc
printf 'MARKER-raw\r\n' >meta/raw.bat
echo MARKER-direnv >.envrc
git update-index --skip-worktree hidden.tfvars
echo MARKER-hidden >hidden.tfvars
echo MARKER-staged >customers.csv
{ echo MARKER-large; head -c 30000 /dev/zero; } >large
git add customers.csv large .npmrc
stage=$(echo MARKER-stage | git hash-object -w --stdin)
printf '0 %s\tclash\n100644 %s 2\tclash\n100644 %s 3\tclash\n' "$stage" "$stage" "$stage" | git update-index --index-info
git snap pre work
git snap backup a .env .npmrc meta/description
echo edited >a
echo new >new
git snap test -- printf '1..1\nnot ok 1 - login[%s]\n%.0s%.0s' MARKER-parameter --password '/srv/my MARKER files/x' || true
printf '## Goal\nLog in.\n' | git snap save --yes
git snap post work

git update-index --no-skip-worktree hidden.tfvars
git reset -q --hard
rm -f .env .envrc new
mv meta "$top/meta"
echo "gitdir: $top/meta" >.git
export HOME="$top/work"
mkdir Documents
echo MARKER-history >.bash_history
echo '"MARKER-state"' >state.json
git config snap.stateFile state.json
echo MARKER-letter >Documents/MARKER-name
echo edited >a
git snap pre home
git snap backup a Documents/MARKER-name
echo MARKER-more >>Documents/MARKER-name
git snap rewind pre --yes
git snap post home

git bundle create -q "$here/shared.bundle" --all
git -C "$top/meta/gitsnap/private.git" bundle create -q "$here/private.bundle" --all
mkdir -p "$here/state"
cp "$top/meta/gitsnap/clone" "$top/meta/gitsnap/worktree" "$here/state"
