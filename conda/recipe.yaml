# `make conda` builds this with rattler-build. The package holds the portable archive, so it needs
# nothing of its environment, and copies itself to hosts that lack that.
context:
  version: ${{ env.get("BROOD_VERSION") }}

package:
  name: brood
  version: ${{ version }}

source:
  path: ${{ env.get("BROOD_ARCHIVE") }}

build:
  number: 0
  script: cp -a bin libexec share "$PREFIX"
  dynamic_linking:
    # The files must keep the hashes that a copy is checked against.
    binary_relocation: false

requirements:
  run:
    - __glibc >=2.17

tests:
  - script:
      - test "$(brood run -n 2 echo up | wc -l)" = 2
      - cd "$PREFIX" && sha256sum --check --quiet libexec/brood/SHA256SUMS

about:
  summary: Launcher and persistent runtime for MPI jobs
  license: BSD-3-Clause AND Apache-2.0 AND BSD-2-Clause AND MIT AND Zlib AND LGPL-3.0-or-later
  license_file:
    - share/doc/brood/copyright
    - share/doc/brood/licences/
