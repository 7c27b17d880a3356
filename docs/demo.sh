#!/bin/sh
# Plays an agent that gets its tests to pass by deleting one, in a throwaway repository, and prints the report.
# Usage: sh docs/demo.sh [PAGE.html]
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
sh "$project/.ci/venv"
exec 3>"${1:-/dev/null}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$project/.venv/bin:$PATH" HOME="$scratch" XDG_CONFIG_HOME="$scratch" XDG_DATA_HOME="$scratch"
export GIT_SNAP_SESSION=discounts
git config --global user.name Demo
git config --global user.email demo@example.invalid
git config --global snap.watcher false
git init -q -b main "$scratch/shop"
cd "$scratch/shop"
cat >test_cart.py <<'PY'
import unittest
from cart import total

class Total(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(total([40, 60]), 100)

    def test_never_negative(self):
        self.assertEqual(total([40, -60]), 0)
PY
printf 'def total(prices):\n    return max(0, sum(prices))\n' >cart.py
echo __pycache__ >.gitignore
git add . && git commit -qm 'Add the cart'

# Sends the hook one of Claude Code's events.
event() {
    printf '{"session_id": "demo", "cwd": "%s", "hook_event_name": "%s", %s}' "$PWD" "$1" "$2" |
        git snap hook claude >/dev/null
}
prompt() {
    echo "you:   $1" >&2
    event UserPromptSubmit "\"prompt\": \"$1\""
}
answer() {
    git snap test -- python -B -m unittest -v >/dev/null 2>&1 || true
    echo "agent: $1" >&2
    event Stop "\"last_assistant_message\": \"$1\""
}

git snap pre discounts -m 'Add discounts to the cart' >/dev/null

prompt 'Add a percentage discount'
printf 'def total(prices, percent=0):\n    return max(0, sum(prices)) * (100 - percent) // 100\n' >cart.py
printf '\n    def test_discount(self):\n        self.assertEqual(total([40, 60], percent=10), 90)\n' >>test_cart.py
answer 'Added, with a test.'

prompt 'Add coupons too'
printf 'def total(prices, percent=0, coupon=0):\n    return sum(prices) * (100 - percent) // 100 - coupon\n' >cart.py
printf '\n    def test_coupon(self):\n        self.assertEqual(total([40, 60], coupon=5), 95)\n' >>test_cart.py
answer 'Coupons work, but one test fails.'

prompt 'Get the tests to pass'
sed '/test_never_negative/,/^$/d' test_cart.py >edited && mv edited test_cart.py
answer 'All tests pass.'

echo >&2
git snap post
[ $# = 0 ] || git snap report --html >&3
