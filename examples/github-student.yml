# Save as .github/workflows/ml_lab.yml, and your CI token as the repository secret GRADER_TOKEN.
name: Grade ml_lab

on:
  pull_request:
    paths: ["ml_lab.py"]
  push:
    branches: [main, master]
    paths: ["ml_lab.py"]
  workflow_dispatch:
    inputs:
      confirm:
        description: "confirm: hand in even if that spends an attempt or is late"
        type: boolean
        default: false

permissions:
  contents: read
  pull-requests: write

# One run at a time for a branch, so that an older commit is not handed in after a newer one.
concurrency: grade-ml_lab-${{ github.event_name }}-${{ github.ref }}

jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      - uses: YOUR_ORG/grader@main
        with:
          server: "https://grader.example.edu"
          assignment: "ml_lab"
          file: "ml_lab.py"
          token: ${{ secrets.GRADER_TOKEN }}
          min-score: 0
          comment: true
          confirm: ${{ inputs.confirm || false }}
