"""Every rung compiles for each generation that it claims, to the instructions it is for."""

import pytest

from gemmlab import gpu
from gemmlab.bench.recording import shipped
from gemmlab.cuda import machine_code
from tests.gpu.ladder import SMALL

# Turing, Ampere, Ada, Hopper, and Blackwell's two families
CAPABILITIES = (75, 80, 89, 90, 100, 120)
HOPPER = ["HGMMA.64x", "UTMALDG"]
CLAIMS = {
    "async_copy": ["FFMA", "LDGSTS"],
    "wmma": ["HMMA"],
    "wmma_tiled": ["HMMA", "LDSM"],
    "mma_sync": ["HMMA.16816.F32", "LDSM", "LDGSTS"],
    "tf32": ["F32.TF32"],
    "bf16": ["HMMA.16816.F32.BF16"],
    "wgmma": HOPPER,
    "specialised": [*HOPPER, "UTMASTG"],
    "persistent": [*HOPPER, "UTMASTG"],
}


def architectures(name):
    kernel = gpu.rung(name)
    newer = [f"sm_{one}" for one in CAPABILITIES if one >= kernel.least_capability]
    return [kernel.only_arch] if kernel.only_arch else newer


@pytest.mark.parametrize(
    ("name", "arch"), [(n, arch) for n in gpu.KERNELS for arch in architectures(n)]
)
def test_a_rung_has_its_instructions_on_each_architecture(name, arch):
    kernel = gpu.rung(name)
    if not kernel.only_arch:
        small = SMALL | {"bk": 32} if "tm" not in kernel.parameters else SMALL
        tile = {field: small[field] for field in small.keys() & kernel.parameters}
        kernel = gpu.rung(name, **tile)
    code = machine_code(kernel.source, kernel.defines, arch=arch)
    assert code.registers > 0
    if arch == architectures(name)[0]:  # later ones report what the system takes too
        assert code.shared_bytes == kernel.layout.static_bytes
    for claim in CLAIMS.get(name, ["FFMA"]):
        assert any(claim in opcode for opcode in code.opcodes), claim


@pytest.mark.parametrize(
    "name", ["wmma", "wmma_tiled", "mma_sync", "wgmma", "persistent"]
)
def test_a_tensor_core_rung_takes_the_registers_that_were_recorded(name):
    kernel = gpu.rung(name)
    code = machine_code(kernel.source, kernel.defines, arch=kernel.only_arch or "sm_90")
    (recorded,) = (
        entry.registers
        for entry in shipped("h100").entries
        if (entry.name, entry.parameters) == (name, kernel.parameters)
    )
    assert (code.registers, code.spill_bytes) == (recorded, 0)
