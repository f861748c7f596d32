"""The code and the edits for causes.py. The code is copied from the standard libraries of Python 3.11 and Go 1.26."""

# ruff: noqa: E501

from dataclasses import dataclass


@dataclass(frozen=True)
class Project:
    language: str
    source: str  # within the standard library
    workload: str
    harmless: tuple[tuple[str, str], ...]  # edits that cost nothing, in functions that the workload runs


@dataclass(frozen=True)
class Plant:
    project: str
    kind: str
    function: str
    old: str
    new: str  # `@` stands for `old`


PROJECTS = {
    "tomllib": Project(
        "python",
        "tomllib",
        """
table = '[t{0}]\\nname = "item {0}"\\nsizes = [1, 2.5, [3]]\\nowner.id = {0}  # a note\\nlimits = {{low = 1}}\\n'
lib.loads("".join(map(table.format, range(450))))
""",
        (("pos = 0\n    out =", "pos = 0  # the start\n    out ="), ("pos += 1\n    array: list", "pos += 1  # [\n    array: list")),
    ),
    "ipaddress": Project(
        "python",
        "ipaddress.py",
        "for n in range(8000):\n    lib.ip_network(f'10.{n % 250}.{n // 250}.0/255.255.255.0')",
        (("octets = ip_str.split('.')", "octets = ip_str.split(sep='.')"), ("return IPv4Network(address, strict)", "return (IPv4Network(address, strict))")),
    ),
    "urllib": Project(
        "python",
        "urllib/parse.py",
        "for n in range(2500):\n    lib.urljoin('http://example.com/a/b/c?d', f'../e/{n % 40}?q=1')",
        (("base_parts = bpath.split('/')", "base_parts = (bpath.split('/'))"), ("splitresult = urlsplit(", "splitresult =  urlsplit(")),
    ),
    "textwrap": Project(
        "python",
        "textwrap.py",
        "for n in range(90):\n    lib.fill('the quick brown fox jumps over a well-fed lazy dog ' * 35, 40)",
        (("chunks = self._split_chunks(text)", "chunks = (self._split_chunks(text))"), ("text = text.expandtabs(", "text =  text.expandtabs(")),
    ),
    "pprint": Project(
        "python",
        "pprint.py",
        "lib.pformat([{'id': n, 'tags': ['a', 'b', (n, 2.5)], 'text': 'word ' * 9} for n in range(400)], width=60)",
        (("sio = _StringIO()\n        self._format", "sio = (_StringIO())\n        self._format"), ("max_width = self._width - indent - allowance", "max_width = self._width - allowance - indent")),
    ),
    "csv": Project(
        "go",
        "encoding/csv",
        """
var text = strings.Repeat("12345,some name,\\"quoted, text\\",3.25,another field,x,y,z\\n", 200)

func work() { NewReader(strings.NewReader(text)).ReadAll() }
""",
        (("r.numLine++", "r.numLine += 1"), ("records = append(records, record)", "records = (append(records, record))")),
    ),
    "xml": Project(
        "go",
        "encoding/xml",
        """
type item struct {
	ID   int    `xml:"id,attr"`
	Name string `xml:"name"`
}

var text = "<all>" + strings.Repeat(`<item id="7"><name>a name &amp; more</name></item>`, 50) + "</all>"

func work() {
	var all struct {
		Items []item `xml:"item"`
	}
	Unmarshal([]byte(text), &all)
}
""",
        (("d.offset++", "d.offset += 1"), ("return NewDecoder(bytes.NewReader(data)).Decode(v)", "return (NewDecoder(bytes.NewReader(data)).Decode(v))")),
    ),
}  # fmt: skip

CALLEE, CALL, CACHE = "a costlier callee", "an extra call", "a lost cache"
QUADRATIC, ALLOCATION, BUILT_IN = "a quadratic loop", "more allocation", "inside a built-in"

PLANTS = [
    Plant("tomllib", CALL, "key_value_rule", "    abs_key_parent = header + key_parent\n", "@    parse_key_value_pair('owner.id = [1.5]', 0, parse_float)\n"),
    Plant("tomllib", BUILT_IN, "parse_key_part", "skip_chars(src, pos, BARE_KEY_CHARS)", "skip_chars(src, pos, set(sorted(BARE_KEY_CHARS)))"),
    Plant("tomllib", QUADRATIC, "create_dict_rule", "    if out.flags.is_(key, Flags.EXPLICIT_NEST) or", "    if [k for k in out.data.dict if k.upper().strip().lower() == key] or out.flags.is_(key, Flags.EXPLICIT_NEST) or"),
    Plant("ipaddress", CACHE, "_BaseV4._make_netmask", "if arg not in cls._netmask_cache:", "if True:"),
    Plant("ipaddress", CALLEE, "_BaseV4._parse_octet", "octet_int = int(octet_str, 10)", "octet_int = __import__('json').loads(octet_str)"),
    Plant("urllib", CACHE, "urlsplit", "@functools.lru_cache(typed=True)\ndef urlsplit", "def urlsplit"),
    Plant("urllib", CALL, "urljoin", "    if scheme != bscheme or", "    urlunparse(urlparse(base)), urlunparse(urlparse(url))\n@"),
    Plant("urllib", ALLOCATION, "urlunsplit", "    if query:\n        url = url + '?'", "    parts = [list(url) for _ in range(24)]\n@"),
    Plant("textwrap", QUADRATIC, "TextWrapper._wrap_chunks", "cur_line.append(chunks.pop())", "cur_line.append(chunks[-1])\n                    chunks = chunks[:-1]"),
    Plant("textwrap", BUILT_IN, "TextWrapper._split", "chunks = [c for c in chunks if c]", "@\n        sorted(chunks * 3, key=str.lower)"),
    Plant("pprint", ALLOCATION, "PrettyPrinter._safe_repr", "        typ = type(object)\n        if typ in _builtin_scalars", "        seen = [{**context}, [object] * 900]\n@"),
    Plant("pprint", CALL, "PrettyPrinter._format", "        rep = self._repr(object, context, level)\n        max_width", "        self._repr(object, context, level)\n@"),
    Plant("csv", ALLOCATION, "(*Reader).readRecord", "r.fieldIndexes = r.fieldIndexes[:0]", "r.fieldIndexes = nil"),
    Plant("csv", BUILT_IN, "(*Reader).readLine", "\treadSize := len(line)\n", "@\tif bytes.ContainsAny(line, \"\\x00\\x01\\x02\") || bytes.ContainsFunc(line, unicode.IsSymbol) {\n\t\treturn nil, ErrQuote\n\t}\n"),
    Plant("csv", QUADRATIC, "(*Reader).ReadAll", "\t\trecords = append(records, record)\n", "\t\tfor _, old := range records {\n\t\t\tif old[0] == record[1] {\n\t\t\t\treturn nil, ErrQuote\n\t\t\t}\n\t\t}\n@"),
    Plant("csv", CALLEE, "validDelim", "utf8.ValidRune(r)", "fmt.Sprintf(\"%q\", r) != \"\""),
    Plant("xml", CACHE, "getTypeInfo", "if ti, ok := tinfoMap.Load(typ); ok {", "if ti, ok := tinfoMap.Load(nil); ok {"),
    Plant("xml", CALL, "(*Decoder).name", "\tif !isName(b) {\n\t\td.err", "\tfor range 4 {\n\t\tisName(b)\n\t}\n@"),
    Plant("xml", ALLOCATION, "(*Decoder).text", "\td.buf.Reset()\nInput:", "\td.buf = *bytes.NewBuffer(make([]byte, 0, 1024))\nInput:"),
    Plant("xml", CALLEE, "(*Decoder).nsname", "strings.Count(s, \":\") > 1", "len(strings.Split(fmt.Sprintf(\"%s:%s\", s, s), \":\")) > 4"),
]  # fmt: skip
