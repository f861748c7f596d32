"""Changes that make published code take more memory. In `new`, @ stands for `old`.

Where `new` has [[double brackets]], base has it too, but with a generator in their place.
"""

from typing import NamedTuple


class Plant(NamedTuple):
    project: str
    kind: str
    function: str
    benchmarks: str  # for pytest's -k, or Go's -bench
    file: str
    old: str
    new: str
    appended: str = ""  # to the file


LEXER, PARSER = "src/graphql/language/lexer.py", "src/graphql/language/parser.py"
URL, FUNCS = "yarl/_url.py", "src/attr/_funcs.py"
LIST, DICT = "\n_SEEN = []\n", "\n_SEEN = {}\n"
CYCLE = "\nimport itertools\n\n_TURN = itertools.cycle(range({}))\n"  # for once in each call of the benchmark
RESET = "\tp.b = append(p.b[:0], s...)\n"
VALIDATE = "\ttail, err := validateValue(s)\n"

PLANTS = [
    Plant(
        "graphql-core", "a copy of a buffer", "Lexer.read_name", "parse_kitchen_sink", LEXER,
        "NAME, start, position, body[start:position]",
        "NAME, start, position, _Name(body[start:position], body.encode())",
        "\nclass _Name(str):\n    def __new__(cls, text, rest):\n        name = super().__new__(cls, text)\n"
        "        name.rest = rest\n        return name\n",
    ),
    Plant(
        "graphql-core", "a copy of a buffer", "Source.__init__", "parse_large_query", "src/graphql/language/source.py",
        "        self.body = body\n", "@        self.characters = [*body, *body]\n",
    ),
    Plant(
        "graphql-core", "a list for a generator", "visit", "visit_all_ast_nodes and not parallel",
        "src/graphql/language/visitor.py",
        "    stack: Any = None\n",
        "@    max(map(len, [[bytes(400) for _ in getattr(root, 'definitions', 'x')]]))\n",
    ),
    Plant(
        "graphql-core", "a leak", "parse", "parse_kitchen_sink", PARSER,
        "    try:\n        return parser.parse_document()", "    _SEEN.append(parser)\n@", LIST,
    ),
    Plant(
        "graphql-core", "an unbounded cache", "validate", "validate_introspection_query",
        "src/graphql/validation/validate.py",
        "    type_info = TypeInfo(schema)\n", "@    _SEEN[type_info] = [str(rule) for rule in rules]\n", DICT,
    ),
    Plant(
        "graphql-core", "a leak", "Lexer.create_token", "parse_kitchen_sink", LEXER,
        "        col = 1 + start - self.line_start\n", "@        _SEEN.append((start, end))\n", LIST,
    ),
    Plant(
        "yarl", "a leak", "URL.human_repr", "human_repr", URL,
        "        fragment = human_quote(self.fragment, \"\")\n",
        "@        _SEEN.append(f'{path}?{query_string}')\n", LIST,
    ),
    Plant(
        "yarl", "an unbounded cache", "URL.with_host", "url_with_host", URL,
        "        encoded_host = _encode_host(host, validate_host=True) if host else \"\"\n",
        "@        _SEEN[len(_SEEN)] = encoded_host.split('.')\n", DICT,
    ),
    Plant(
        "yarl", "a leak", "URL._make_child", "url_joinpath_with_truediv", URL,
        "        parsed: list[str] = []\n", "@        _SEEN.extend(repr(paths).encode())\n", "\n_SEEN = bytearray()\n",
    ),
    Plant(
        "yarl", "a list for a generator", "URL.human_repr", "human_repr", URL,
        "        if (host := self.host) and \":\" in host:\n",
        "        assert next(_TURN) or all([[str(self) * size for size in range(1, 150)]])\n@", CYCLE.format(100),
    ),
    Plant(
        "yarl", "a copy of a buffer", "URL.with_host", "url_with_host", URL,
        "            raise ValueError(\"host removing is not allowed\")\n",
        "@        assert _TABLE[ord(host[0]) :].startswith(b'\\0')\n", "\n_TABLE = bytes(2**18)\n",
    ),
    Plant(
        "attrs", "a leak", "asdict", "asdict_complicated", FUNCS,
        "    rv = dict_factory()\n", "    rv = dict_factory()\n    _SEEN.append(rv)\n", LIST,
    ),
    Plant(
        "attrs", "an unbounded cache", "astuple", "astuple_atomic", FUNCS,
        "    retain = retain_collection_types  # Very long. :/\n",
        "@    _names(object(), attrs)\n",
        "\nimport functools\n\n@functools.cache\ndef _names(key, attrs):\n    return [a.name for a in attrs]\n",
    ),
    Plant(
        "attrs", "a list for a generator", "asdict", "asdict_atomic", FUNCS,
        "    rv = dict_factory()\n",
        "@    if not next(_TURN):\n        sum([[hash((n, inst.__class__)) for n in range(5000)]])\n",
        CYCLE.format(1000),
    ),
    Plant(
        "fastjson", "a copy of a buffer", "(*Parser).Parse", "^BenchmarkParse$/twitter/^fastjson$", "parser.go",
        RESET, "\tp.b = append([]byte(nil), s...)\n",
    ),
    Plant(
        "fastjson", "a copy of a buffer", "Validate", "Validate/citm/fastjson", "validate.go",
        VALIDATE, "\ts = b2s([]byte(s + \" \"))\n@",
    ),
    Plant(
        "fastjson", "an escape to the heap", "(*Arena).NewNumberInt", "Arena", "arena.go",
        "\ta.b = strconv.AppendInt(a.b, int64(n), 10)\n", "\tnumber := int64(n)\n\tlatest = &number\n@",
        "\nvar latest *int64\n",
    ),
    Plant(
        "fastjson", "an escape to the heap", "Validate", "Validate/small/fastjson", "validate.go",
        VALIDATE, "\tvar start [64]byte\n\tcopy(start[:], s)\n\tlatest = start[:]\n@", "\nvar latest []byte\n",
    ),
    Plant(
        "fastjson", "a leak", "(*Parser).Parse", "^BenchmarkParse$/medium/^fastjson$", "parser.go",
        RESET, "@\tturn <- true\n\tseen = append(seen, []byte(s))\n\t<-turn\n",
        "\nvar seen [][]byte\nvar turn = make(chan bool, 1)\n",
    ),
    Plant(
        "fastjson", "an unbounded cache", "Validate", "Validate/medium/fastjson", "validate.go",
        VALIDATE, "\tturn <- true\n\tseen[len(seen)] = s[:100] + \"...\"\n\t<-turn\n@",
        "\nvar seen = map[int]string{}\nvar turn = make(chan bool, 1)\n",
    ),
]  # fmt: skip
