name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write # the release, with the wheel
      packages: write # the image
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Test, and check that the tag is the version
        run: |
          make lint test
          test "$(.venv/bin/litmus-action --version)" = "litmus-action ${GITHUB_REF_NAME#v}"
      - name: Publish the image
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"
      - name: Publish the wheel
        run: |
          .venv/bin/python -m pip wheel --no-deps --wheel-dir dist .
          gh release create "$GITHUB_REF_NAME" dist/*.whl --notes-file CHANGELOG.md
