# For a course's own private repository, with the lab in labs/ml_lab and students' files in submissions/.
# It needs no server. Whoever can read the repository can read the checks, so keep students out of it.
name: Grade submissions

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install https://github.com/YOUR_ORG/grader/archive/main.tar.gz
      - run: grader lab verify labs/ml_lab
      - run: grader grade submissions/*.py --lab labs/ml_lab --format github
