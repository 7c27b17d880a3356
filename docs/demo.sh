#!/bin/sh
# Records a small session in a throwaway repository, and prints its report.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
sh "$project/.ci/venv"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$project/.venv/bin:$PATH" HOME="$scratch" XDG_CONFIG_HOME="$scratch" PYTHONDONTWRITEBYTECODE=1
git config --global user.name Demo
git config --global user.email demo@example.invalid
git init -q -b main "$scratch/shop"
cd "$scratch/shop"
printf 'def total(prices):\n    return sum(prices)\n' >cart.py
echo 'Add discounts.' >TODO
git add . && git commit -qm 'Add the cart'

git snap pre discounts -m 'Add discounts to the cart'
printf 'def total(prices, percent=0):\n    return sum(prices) * (100 - percent) // 100\n' >cart.py
git commit -qam 'Take a discount off the total'
cat >test_cart.py <<'PY'
import unittest
from cart import total

class Total(unittest.TestCase):
    def test_plain(self):
        self.assertEqual(total([40, 60]), 100)

    def test_discount(self):
        self.assertEqual(total([40, 60], percent=10), 90)
PY
rm TODO
git snap test -- python -m unittest -q
echo
git snap post
