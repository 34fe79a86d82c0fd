"""Packs each earlier release's contracts and rules into a built package, for `audit verify`."""

import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PackReleases(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="refundry-build-"))
        if version == "editable":
            return
        releases = runpy.run_path(str(Path(self.root, "tools/refundry/audit/verify/releases.py")))
        within = releases["PACKED"].relative_to(
            Path(self.root, "tools" if self.target_name == "wheel" else "")
        )
        for release in releases["RELEASES"].values():
            # A source distribution has them already.
            if (releases["PACKED"] / release.archive_name).exists():
                continue
            file = self._folder / release.archive_name
            try:
                file.write_bytes(releases["archive_of"](release.commit))
            except releases["ReleaseUnavailable"] as cause:
                # The services need none of this, so a shallow clone still builds.
                self.app.display_warning(
                    f"Commit {release.commit} is left out: {cause}. "
                    "`refundry audit verify` will need --release for the records that it made."
                )
            else:
                build_data["force_include"][str(file)] = str(within / file.name)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
