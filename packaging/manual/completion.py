"""The tables of the completion scripts, each as the cases of a shell's `case`."""
import re
import shlex

from . import docs
from .usage import Entry, Usage

KINDS = {"FILE": "file", "DIRECTORY": "directory", "FOLDER": "directory", "HOST": "hostname",
         "COMMAND": "program", "PROGRAM": "program"}
ZSH_ACTIONS = {"file": "_files", "directory": "_files -/", "hostname": "_hosts -q -S,", "none": " ",
               "program": "_command_names -e", "export": "_parameters -g '*export*'"}


def words(choices: list[str]) -> str:
    return "words:" + ",".join(choices)


def kind_of(placeholder: str) -> str:
    found = re.search(r"[A-Z]+", placeholder)
    return KINDS.get(found[0], "none") if found else "none"


def value_kinds(option: Entry) -> list[str]:
    """What to offer for each word that must follow the option."""
    if not option.value or option.value.startswith("["):
        return []
    if "--set" in option.names:
        return [words([f"{name}=" for name in docs.named_rows("Settings")])]
    if "-x" in option.names:
        return ["export"]
    choices = re.sub(r" \([^)]*\)", "", option.help)
    if re.fullmatch(r"(\S+, )*\S+ or \S+", choices):
        return [words([choice for choice in re.split(", | or ", choices) if choice == choice.lower()])]
    return [kind_of(placeholder) for placeholder in option.value.split()]


def operand_kind(subject: str, usage: Usage) -> str:
    if usage.commands:
        return words([command.names[0] for command in usage.commands])
    if subject == "hawser explain":
        return words([name.replace("_", "-") for name in docs.named_rows("Notices")])
    return kind_of(re.sub(r"\[[A-Z ]*OPTION\.\.\.\]", "", usage.synopsis))


def bash_cases(usages: dict[str, Usage]) -> str:
    lines = []
    for subject, usage in usages.items():
        names = [name for option in usage.options for name in option.names]
        takes = [f"[{name.lstrip('-')}]={shlex.quote(' '.join(kinds))}"
                 for option in usage.options if (kinds := value_kinds(option)) for name in option.names]
        lines += [f"{shlex.quote(subject)})", f"    options={shlex.quote(words(names))}",
                  f"    operand={shlex.quote(operand_kind(subject, usage))}",
                  f"    takes=({' '.join(takes)})", "    ;;"]
    return "\n".join(lines)


def zsh_text(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_action(kind: str) -> str:
    choices = kind.removeprefix("words:").replace(",", " ")
    return ZSH_ACTIONS.get(kind) or (f"{{compadd -S '' {choices}}}" if kind.endswith("=") else f"({choices})")


def zsh_specifications(subject: str, usage: Usage) -> list[str]:
    specifications = []
    for option in usage.options:
        values = "".join(f":{zsh_text(placeholder)}:{zsh_action(kind)}"
                         for placeholder, kind in zip(option.value.split(), value_kinds(option)))
        for name in option.names:
            equals = "=" if values and name.startswith("--") else ""
            specifications.append(f"*{name}{equals}[{zsh_text(option.help)}]{values}")
    operand = operand_kind(subject, usage)
    if usage.commands:
        commands = " ".join(shlex.quote(f"{each.names[0]}:{each.help}") for each in usage.commands)
        specifications.append(f"1:command:(({commands}))")
    elif operand == "program":
        specifications += [f"(-)1:program:{zsh_action(operand)}", "*:argument:_default"]
    else:
        specifications.append(f"*:argument:{zsh_action(operand)}")
    return specifications


def zsh_cases(usages: dict[str, Usage]) -> str:
    lines = []
    for subject, usage in usages.items():
        lines += [f"{shlex.quote(subject)}) specifications=(",
                  *(f"    {shlex.quote(each)}" for each in zsh_specifications(subject, usage)), ") ;;"]
    return "\n".join(lines)
