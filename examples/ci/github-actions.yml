# Save as .github/workflows/fabtrace.yml, and `gate` as ci/gate. The runner needs MPI and fabtrace.
name: communication
on: pull_request

jobs:
  gate:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - name: Build both, with -g
        run: make -C base && make -C head
      - name: Launch both in turns and compare
        run: |
          rm -rf fabtrace-runs.* # a self-hosted runner keeps those of earlier jobs
          status=0
          head/ci/gate 'mpirun -n 2 base/app' 'mpirun -n 2 head/app' || status=$?
          cat fabtrace.md >>"$GITHUB_STEP_SUMMARY"
          if [ "$status" = 3 ]; then
            echo "::warning::fabtrace could not tell whether communication got slower; see the summary"
            status=0
          fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: fabtrace
          path: fabtrace-runs.*
