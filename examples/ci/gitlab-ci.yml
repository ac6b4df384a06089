# Add to .gitlab-ci.yml, and save `gate` as ci/gate. The runner needs MPI and fabtrace.
communication:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git fetch origin "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - git archive --prefix=base/ "$CI_MERGE_REQUEST_DIFF_BASE_SHA" | tar -x
    - make -C base
    - make
    - ci/gate 'mpirun -n 2 base/app' 'mpirun -n 2 ./app'
  allow_failure:
    exit_codes: 3 # inconclusive: a warning, not a failure
  artifacts:
    when: always
    paths: [fabtrace.md, fabtrace-runs.*]
    reports:
      junit: fabtrace.xml
