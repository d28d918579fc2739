"""The Conan recipe: conan create ."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy


class Axisfold(ConanFile):
    name = "axisfold"
    description = "CUDA reductions along any axis"
    license = "MIT"
    package_type = "header-library"
    exports_sources = "include/*", "LICENSE"
    no_copy_source = True

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/axisfold/version.hpp").read_text()
        self.version = ".".join(re.findall(r"AXISFOLD_VERSION_\w+ (\d+)", header))

    def package(self) -> None:
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.bindirs = self.cpp_info.libdirs = []
        self.cpp_info.set_property("cmake_config_version_compat", "AnyNewerVersion")
