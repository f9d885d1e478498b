"""Runs many random lives of an account that forget, with the local embedder. Set TEST_DATABASE_URL for MySQL."""

import argparse
import os

import pytest

TEST = "tests/forgetting/test_lives.py::test_no_life_leaks_what_it_forgot_and_the_rest_still_arrives[real_embedder]"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forgetting.lives", description=__doc__)
    parser.add_argument("--lives", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="How many to skip.")
    options = parser.parse_args()
    os.environ["LIVES"] = f"{options.first} {options.lives}"
    raise SystemExit(pytest.main(["--quiet", "--capture=no", "--tb=short", "--show-capture=no", TEST]))


if __name__ == "__main__":
    main()
