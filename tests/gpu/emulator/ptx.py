"""Decode one kernel of a PTX module into the flat list of instructions that the scheduler runs."""

import re
from functools import lru_cache
from typing import NamedTuple

SHARED, LOCAL, PARAMETERS, CONSTANTS = (space << 28 for space in range(1, 5))
SPECIAL = [
    "%laneid",
    *(f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"),
]

_FUNCTION = re.compile(
    r"\.(?:entry|func)\s+(?:\((?P<result>[^)]*)\))?\s*(?P<name>[\w$]+)\s*\((?P<parameters>[^)]*)\)"
    r"(?P<directives>[^{;]*)(?:;|\{(?P<body>.*?)\n\}\s*(?=\n\.|\Z))",
    re.DOTALL,
)
_VARIABLE = re.compile(
    r"\.(?P<space>shared|local|param|global|const)\s.*?\.[bsuf](?P<bits>\d+)\s(?:.*?\s)??"
    r"(?P<name>[A-Za-z_$][\w$]*)(?:\[(?P<count>\d*)\])?\s*(?:=\s*\{?(?P<values>[^}]*)\}?)?\s*$"
)
_STATEMENT = re.compile(r"([\s{}]*)(?:([\w$]+):(?!\s*\.branchtargets)|([^;]+);)")
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
_TYPE = re.compile(r"[bsuf]\d+|pred")
_UNTYPED = {"mov", "not", "and", "or", "xor", "selp"}
# Caches, state spaces and orders of memory change nothing here, and approximations are exact.
_IGNORED = {"rn", "approx", "full", "ftz", "sync", "aligned", "uni", "volatile", "nc", "ca", "cg"}
_IGNORED |= {"global", "shared", "local", "param", "const", "v2", "v4", "gpu", "cta", "relaxed"}


class _Module(NamedTuple):
    functions: dict
    variables: dict


@lru_cache(8)
def _module(ptx):
    ptx = re.sub(r"//.*|^\s*\.(version|target|address_size)\b.*", "", ptx, flags=re.MULTILINE)
    functions = {found["name"]: found for found in _FUNCTION.finditer(ptx) if found["body"]}
    variables = map(_VARIABLE.search, _FUNCTION.sub(";", ptx).split(";"))
    return _Module(functions, {found["name"]: found for found in variables if found})


def _size(variable):
    return int(variable["bits"]) // 8 * int(variable["count"] or 1)


def _number(text):
    return int(text[2:], 16) if text[:2] in ("0f", "0d") else int(text.rstrip("U"), 0) % 2**64


def _parts(operand):
    return [part.strip() for part in operand.strip("{}()").split(",") if part.strip()]


def _declared(text):
    return [_VARIABLE.search(part) for part in _parts(text or "")]


class _Label(NamedTuple):
    function: str
    name: str


class Decoder:
    """The kernel comes first, then each function that it calls. None may call itself."""

    def __init__(self, ptx, kernel):
        self._module, self._code, self._places, self._constants = _module(ptx), [], {}, {}
        self._registers = {("", name): i for i, name in enumerate(SPECIAL)}
        self._addresses, self._memory = {}, bytearray()
        self._used = dict.fromkeys((SHARED, LOCAL, PARAMETERS, CONSTANTS), 0)
        self._kernel, self._functions = self._module.functions[kernel], [kernel]
        self._parameters = [
            (self._allocate(kernel, variable, PARAMETERS) - PARAMETERS, _size(variable))
            for variable in _declared(self._kernel["parameters"])
        ]
        for name in self._functions:  # calls add to this list
            self._function = name
            self._places[_Label(self._function, "")] = len(self._code)
            self._scopes = [set()]
            for braces, label, text in _STATEMENT.findall(self._module.functions[name]["body"]):
                for brace in "".join(braces.split()):
                    self._scopes = [*self._scopes, set()] if brace == "{" else self._scopes[:-1]
                if label:
                    self._places[_Label(self._function, label)] = len(self._code)
                else:
                    self._statement(" ".join(text.split()))

    def listing(self):
        """The text that `read_kernel` in driver.cpp reads."""
        most = re.search(r"\.maxntid (\d+)", self._kernel["directives"])
        words = [most[1] if most else 1024, len(self._registers)]
        words += self._used[SHARED], -(-self._used[LOCAL] // 16) * 16
        for values in (*zip(*self._parameters, strict=True), self._memory, self._constants):
            words += len(values), *values
        for name, operands in self._code:
            words += name, len(operands), *(self._places.get(each, each) for each in operands)
        return " ".join(map(str, words))

    def _allocate(self, scope, variable, window):
        start = -(-self._used[window] // 16) * 16
        self._used[window] = start + _size(variable)
        self._addresses[scope, variable["name"]] = window + start
        if window == CONSTANTS:
            width, values = int(variable["bits"]) // 8, _parts(variable["values"] or "")
            data = b"".join(_number(value).to_bytes(8, "little")[:width] for value in values)
            self._memory = self._memory.ljust(start, b"\0") + data.ljust(_size(variable), b"\0")
        return window + start

    def _constant(self, value):
        return ~self._constants.setdefault(value, len(self._constants))

    def _register(self, scope, name):
        return self._registers.setdefault((scope, name), len(self._registers))

    def _operand(self, text):
        if not isinstance(text, str):
            return text
        if text in SPECIAL:
            return self._register("", text)
        if text[0] in "-0123456789" or text == "WARP_SZ":
            return self._constant(32 if text == "WARP_SZ" else _number(text))
        if (variable := self._module.variables.get(text)) and ("", text) not in self._addresses:
            self._allocate("", variable, SHARED if variable["space"] == "shared" else CONSTANTS)
        address = self._addresses.get((self._function, text)) or self._addresses.get(("", text))
        depth = max((i for i, names in enumerate(self._scopes) if text in names), default=0)
        return (
            self._constant(address)
            if address
            else self._register(self._function, text + "'" * depth)
        )

    def _emit(self, name, *operands):
        self._code.append((name, [self._operand(each) for each in operands]))

    def _address(self, text):
        base, _, offset = text.strip("[]").partition("+")
        return base.strip(), offset.strip() or "0"

    def _statement(self, text):
        if text.startswith(".pragma"):
            return
        if text.startswith(".reg"):  # in braces, it may hide a register of the same name
            self._scopes[-1].update(text.replace(",", " ").split())
        elif text[0] == ".":
            variable = _VARIABLE.search(text)
            self._allocate(self._function, variable, SHARED if ".shared" in text else LOCAL)
        elif ".branchtargets" in text:
            self._targets = _parts(text.partition(".branchtargets")[2])
        elif text[0] == "@":
            guard, text = text[1:].split(" ", 1)
            predicate, wanted = guard.lstrip("!"), int(guard[0] != "!")
            if text.startswith("bra"):
                self._emit("bra", _Label(self._function, text.split()[1]), predicate, wanted)
            else:
                after = _Label("", str(len(self._code)))
                self._emit("bra", after, predicate, 1 - wanted)
                self._statement(text)
                self._places[after] = len(self._code)
        else:
            mnemonic, _, rest = text.partition(" ")
            name, *words = mnemonic.split(".")
            types = [word.replace("b", "u") for word in words if _TYPE.fullmatch(word)]
            types = ["ftz32" if each == "f32" and "ftz" in words else each for each in types]
            modes = [word for word in words if not _TYPE.fullmatch(word) and word not in _IGNORED]
            operands = [each.strip() for each in _OPERAND.findall(rest)]
            self._instruction(name, modes, types, operands)

    def _instruction(self, name, modes, types, operands):
        """Bring an instruction into one of the forms in instructions.cpp."""
        emit, whole = self._emit, ".".join([name, *modes, *types])
        match name, operands:
            case "bra", [target]:
                emit("bra", _Label(self._function, target), "1", 1)
            case "brx", [index, _]:
                for i, target in enumerate(self._targets):
                    emit("setp.eq.u32", "scratch", index, str(i))
                    emit("bra", _Label(self._function, target), "scratch", 1)
            case "call", _:
                self._call(operands)
            case "ret", [] if self._function != self._kernel["name"]:
                emit("jump", "return")
            case "ret" | "exit", []:
                emit("exit")
            case "membar" | "fence" | "nanosleep", _:
                emit("pause")
            case ("ld", [values, address]) | ("st", [address, values]):
                whole = whole.replace(".f", ".u")
                emit(whole, *self._address(address), *_parts(values))
            case "atom", [old, address, *values]:
                emit(whole, *self._address(address), old, *values)
            case "cp", [to, source, size, *_]:
                emit(whole, *self._address(to), *self._address(source), size)
            case "mov", [to, values] if values[0] == "{":
                low, high = _parts(values)
                emit(f"pack.u{int(types[0][1:]) // 2}", to, low, high)
            case "mov", [parts, value] if parts[0] == "{":
                for i, to in enumerate(parts := _parts(parts)):
                    emit("shr.u64", to, value, str(i * int(types[0][1:]) // len(parts)))
            case _ if ("cc" in modes or name in ("addc", "subc", "madc")) and types == ["u32"]:
                self._with_carry(name, modes, *operands)
            case "cvta", _:
                emit("mov.u64", *operands)
            case "cvt", [to, value]:
                self._convert(modes, *types, to, value)
            case "shfl", [results, *rest]:
                emit(whole, *[*results.split("|"), "scratch"][:2], *rest)
            case "bar" | "barrier", ["0"] if not modes:
                emit("bar")
            case "mma", _ if types == ["f32", "f16", "f16", "f32"] and modes[0][:6] == "m16n8k":
                d, a, b, c = map(_parts, operands)
                for i in range(len(b)):
                    emit("mma", *d, *a[2 * i : 2 * i + 2], b[i], *(d if i else c), "-1")
            case _:
                emit(f"{name}.u64" if name in _UNTYPED else whole, *operands)

    def _with_carry(self, name, modes, to, *values):
        """In 64 bits, where the carry is bit 32."""
        if name.startswith("mad"):
            self._emit(f"mul.{modes[0]}.u32", "scratch", *values[:2])
            values = "scratch", values[2]
        step = "sub.u64" if name.startswith("sub") else "add.u64"
        self._emit("extend.u32", "scratch", values[0])
        self._emit("extend.u32", "addend", values[1])
        self._emit(step, to, "scratch", "addend")
        if name.endswith("c"):
            self._emit(step, to, to, "carry")
        if "cc" in modes:
            self._emit("bfe.u64", "carry", to, "32", "1")

    def _convert(self, modes, to_type, from_type, to, value):
        if modes:
            self._emit(".".join(["round", *modes, from_type]), "scratch", value)
            value = "scratch"
        if to_type[0] in "su" and from_type[0] in "su":
            narrower = min(from_type, to_type, key=lambda each: int(each[1:]))
            self._emit(f"extend.{narrower}", to, value)
        elif to_type == from_type:
            self._emit("mov.u64", to, value)
        else:
            self._emit(f"cvt.{to_type}.{from_type}", to, value)

    def _call(self, operands):
        """Arguments and results pass through local memory, where each function has its own."""
        results = _parts(operands.pop(0)) if operands[0][0] == "(" else []
        name, arguments = operands[0], _parts(operands[1])
        callee = self._module.functions[name]
        inputs, outputs = _declared(callee["parameters"]), _declared(callee["result"])
        if name not in self._functions:
            self._functions.append(name)
            for variable in inputs + outputs:
                self._allocate(name, variable, LOCAL)

        def theirs(variable):
            return str(self._addresses[name, variable["name"]])

        for argument, variable in zip(arguments, inputs, strict=True):
            self._copy(theirs(variable), argument, _size(variable))
        self._emit("mov.u64", self._register(name, "return"), str(len(self._code) + 2))
        self._emit("bra", _Label(name, ""), "1", 1)
        for result, variable in zip(results, outputs, strict=True):
            self._copy(result, theirs(variable), _size(variable))

    def _copy(self, to, source, size):
        width = min(size & -size, 8)
        for offset in map(str, range(0, size, width)):
            self._emit(f"ld.u{8 * width}", source, offset, "scratch")
            self._emit(f"st.u{8 * width}", to, offset, "scratch")
