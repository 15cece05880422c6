# Save as .gitlab-ci.yml, and your CI token as the masked, unprotected CI/CD variable GRADER_TOKEN.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

.submit:
  image: python:3.13-slim
  resource_group: grade-ml_lab
  before_script:
    - pip install --quiet 'httpx~=0.29' 'msgspec~=0.23' 'typer~=0.35'
    - pip install --quiet --no-deps https://github.com/YOUR_ORG/grader/archive/main.tar.gz
  script:
    - "grader submit ./ml_lab.py --server https://grader.example.edu --assignment ml_lab $CONFIRM --min-score 0 --format junit > grader-report.xml"
  artifacts:
    when: always
    reports:
      junit: grader-report.xml

grade:
  extends: .submit
  rules:
    - changes: ["ml_lab.py"]

# Start this one yourself to hand in even if that spends an attempt or is late.
hand-in:
  extends: .submit
  when: manual
  variables:
    CONFIRM: --confirm
