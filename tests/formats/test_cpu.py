import pytest

from bot.formats import cpu, load

EPYC = "AMD EPYC 7763 64-Core Processor"
ARM = "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {}\n"


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (f"Architecture: x86_64\nModel name:      {EPYC}\nBIOS Model name: pc-i440fx\n", EPYC),
        (f"Vendor ID:  AuthenticAMD\r\n  Model name:  {EPYC}\r\n    Model:  1\r\n", EPYC),
        (f"processor\t: 0\nmodel\t\t: 1\nmodel name\t: {EPYC}\n\nprocessor\t: 1\nmodel name\t: {EPYC}\n", EPYC),
        (f"Architektur: x86_64\nModellname: {EPYC}\n", EPYC),
        (f'{{"lscpu": [\n{{"field": "Model name:",\n "data": "{EPYC}"}}]}}', EPYC),
        (f"{EPYC}\n", EPYC),
        ("Architecture: aarch64\nVendor ID: ARM\nModel name: Neoverse-N2\n", "Neoverse-N2"),
        (ARM.format("0xd49"), "Neoverse-N2"),
        ("model name\t: ARMv8 Processor rev 1 (v8l)\n" + ARM.format("0xd0c"), "Neoverse-N1"),
        (ARM.format("0xfff"), "Arm core 41:fff"),
        ("Architecture: aarch64\nModel name: -\n", None),
        ("Architecture: riscv64\nByte Order: Little Endian\n", None),
    ],
)
def test_the_model_is_found(text, model):
    assert cpu.model(text) == model


def test_a_file_without_a_model_leaves_the_tools_own(results, folder):
    run = load(folder({"out.txt": (results / "go.txt").read_text(), "cpu.txt": "Architecture: x86_64\nCPU(s): 2\n"}))
    assert run.cpu == "AMD EPYC"
    assert "names no CPU model" in run.warnings[0]
