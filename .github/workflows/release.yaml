# A tag such as v0.1.0 makes a release with the npm package, the Helm chart and the operator's image.
# To push the image too, set the variable IMAGE (as in registry.example/teardown) and the secrets
# REGISTRY_USER and REGISTRY_PASSWORD.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  IMAGE: ${{ vars.IMAGE || 'teardown' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Check that the tag is the package's version
        run: |
          version=$(node -p 'require("./package.json").version')
          test "$GITHUB_REF_NAME" = "v$version"
          echo "VERSION=$version" >>"$GITHUB_ENV"
      - name: Test
        env:
          AWS_EC2_METADATA_DISABLED: "true"
        run: |
          npm ci --ignore-scripts
          npm run lint
          npm test
      - name: Build the package and the chart
        run: |
          mkdir release
          npm pack --pack-destination release
          sed -i "s|^  repository: teardown$|  repository: $IMAGE|" deploy/chart/values.yaml
          helm package deploy/chart --version "$VERSION" --app-version "$VERSION" --destination release
      - name: Build the image, and run the demo in it
        run: |
          docker build -f deploy/Dockerfile -t "$IMAGE:$VERSION" .
          docker run --rm --network none "$IMAGE:$VERSION" demo
          docker save "$IMAGE:$VERSION" | gzip >"release/teardown-image-$VERSION.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  # Only this job has credentials, and it runs none of the dependencies' code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - name: Push the image
        if: vars.IMAGE != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker load --input "teardown-image-${GITHUB_REF_NAME#v}.tar.gz"
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker push "$IMAGE:${GITHUB_REF_NAME#v}"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.tgz ./*.tar.gz >SHA256SUMS
          [[ $GITHUB_REF_NAME == *-* ]] && prerelease=true || prerelease=false
          gh release create "$GITHUB_REF_NAME" --verify-tag --prerelease="$prerelease" \
            --notes "See CHANGELOG.md for the upgrade steps." ./*
