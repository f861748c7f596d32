"""The CPU's model, from the output of `lscpu` or /proc/cpuinfo, as the benchmark tools spell it."""

import re

# lscpu translates its labels. With --json, the label and the value are two fields.
_LABELS = "model name|modellname|nom de modèle|nombre del modelo|nome do modelo|имя модели|型号名称|モデル名"
_MODEL = re.compile(
    rf'^[ \t]*(?:{_LABELS})[ \t]*[:\uff1a](.*)|"model name:",\s*"data":\s*"([^"]*)"', re.IGNORECASE | re.MULTILINE
)
_ARM_IDS = re.compile(r"^CPU implementer\s*: 0x(\w+)\n(?:CPU .*\n){0,3}?CPU part\s*: 0x(\w+)", re.MULTILINE)
# On Arm, /proc/cpuinfo has only the numbers of the maker and the core. These are lscpu's names for those in servers.
_ARM_CORES = {
    "41:d03": "Cortex-A53",
    "41:d07": "Cortex-A57",
    "41:d08": "Cortex-A72",
    "41:d0b": "Cortex-A76",
    "41:d0c": "Neoverse-N1",
    "41:d40": "Neoverse-V1",
    "41:d49": "Neoverse-N2",
    "41:d4f": "Neoverse-V2",
    "41:d84": "Neoverse-V3",
    "41:d8e": "Neoverse-N3",
    "48:d01": "Kunpeng-920",
    "c0:ac3": "Ampere-1",
    "c0:ac4": "Ampere-1a",
}


def model(content: str) -> str | None:
    """None if the text names no model. A text of one line is the name itself."""
    content = content[:100_000].replace("\r", "").strip()
    if arm := _ARM_IDS.search(content):
        core = f"{arm[1]}:{arm[2]}"
        return _ARM_CORES.get(core, f"Arm core {core[:20]}")
    found = _MODEL.search(content)
    name = (found[1] or found[2] or "") if found else "" if "\n" in content else content.removeprefix(":")
    return " ".join(name[:200].split()).strip("-") or None
