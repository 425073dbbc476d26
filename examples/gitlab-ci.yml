# Copy into .gitlab-ci.yml. The service does the GPU work, so any runner will do.
# Set COPYHUNT_SERVER, COPYHUNT_SOURCE (git+https://... of your copy of copyhunt) and a masked
# COPYHUNT_TOKEN as CI/CD variables. A fork's pipeline has none of them and fails, until a member
# runs it in this project.
copyhunt:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_STRATEGY: none
  script:
    - pip install "$COPYHUNT_SOURCE"
    - >-
      copyhunt submit "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      --base "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" --project "$CI_PROJECT_NAME"
      --wait --markdown copyhunt.md --junit junit.xml
  artifacts:
    when: always
    expose_as: copyhunt
    paths: [copyhunt.md]
    reports:
      junit: junit.xml
