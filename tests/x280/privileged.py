"""Seeded random cases of the privileged architecture. programs/privileged.S runs them, on four harts in turn.

A case is a few instructions and then an ecall, in some mode and with some state. It ends in machine mode's handler.
One seed gives the cases for qemu, whose memory lies at LOW, and for the X280, whose cached memory lies at LOW + HIGH.
"""

import random

import numpy as np
from page_tables import PAGE, A, D, G, PageTables, R, U, V, W, X

LOW, HIGH = 0x8000_0000, 1 << 46
NOTHING = 0x180_0000  # neither machine has a device here
HARTS, FRAMES = 4, 8
USER, SUPERVISOR, MACHINE = 0, 1, 3

# The memory. The arena has the frames that the cases reach, and after them their page tables.
MACHINE_VECTORS, SUPERVISOR_VECTORS, HEADER, OWN_TABLES, CODE = 0x1000, 0x1100, 0x2000, 0x4000, 0x1_0000
ARENA, RECORDS = 0x10_0000, 0x12_0000

PMP_ADDRESSES = [f"pmpaddr{n}" for n in range(8)]
CSRS = [
    *("medeleg", "mideleg", "mie", "mip", "mcounteren", "scounteren", "satp", *PMP_ADDRESSES, "pmpcfg0", "vstart"),
    *(mode + name for mode in "ms" for name in ("tvec", "epc", "cause", "tval", "scratch")),
]
RECORD = np.dtype(
    [(name, "<u8") for name in (*CSRS, "status", "start", "vl", "vtype", "float")]
    + [("a", "<u8", 4), ("handlers", "<u8", 2), ("wires", "<i4", 4), ("entries", "<u8", (20, 2))]
    + [("v", "u1", (4, 64)), ("edges", "u1", (FRAMES, 2, 64))]
)
HEADER_FIELDS = np.dtype([("done", "<u8"), ("finisher", "<u8"), ("wire", "<u8", 2), ("shares", "<u8", HARTS + 1)])
DEFINES = {
    **{name.upper(): RECORD.fields[name][1] for name in RECORD.names if name not in CSRS},
    **{name.upper(): HEADER_FIELDS.fields[name][1] for name in HEADER_FIELDS.names},
    "CSRS": ",".join(CSRS),
    "FIRST_CSR": 0,
    "RECORD_BYTES": RECORD.itemsize,
    "FRAMES": FRAMES,
    "ARENA": ARENA,
    "HEADER": HEADER,
    "MACHINE_VECTORS": MACHINE_VECTORS,
    "SUPERVISOR_VECTORS": SUPERVISOR_VECTORS,
}

SIE, MIE, SPIE, MPIE, SPP, VS, MPP, FS = 1 << 1, 1 << 3, 1 << 5, 1 << 7, 1 << 8, 3 << 9, 3 << 11, 3 << 13
MPRV, SUM, MXR, TVM, TW, TSR = (1 << bit for bit in range(17, 23))
INTERRUPTS, SUPERVISOR_INTERRUPTS, EXCEPTIONS, MISALIGNED_LOAD = 0xAAA, 0x222, 0xB3FF, 4
OFF, TOR, NAPOT, LOCKED = 0, 0x08, 0x18, 0x80
ALL = 2**64 - 1

A0, A1, A2, A3 = range(10, 14)
FAULT_ONLY_FIRST = 16
NOP, ECALL, EBREAK, WFI, SRET, MRET = 0x13, 0x73, 0x10_0073, 0x1050_0073, 0x1020_0073, 0x3020_0073

# By number: the bits that a case may write. The others are those where qemu keeps what this hart does not have.
STATUS_BITS = ALL & ~(0xCF << 32)  # it lets UXL change, and has MPV and GVA
WRITABLE = {
    **dict.fromkeys((0x140, 0x142, 0x143, 0x340, 0x342, 0x343), ALL),
    **dict.fromkeys((0x001, 0x002, 0x003, 0x008), ALL),
    **dict.fromkeys((0x100, 0x300), STATUS_BITS),
    **dict.fromkeys((0x104, 0x144, 0x303, 0x304, 0x344), ALL & ~0x3444),  # the hypervisor's, and counters' overflow
    **dict.fromkeys((0x105, 0x305), ALL & ~2),  # it ignores a write of a reserved mode
    **dict.fromkeys((0x106, 0x306), 2**32 - 1),
    **dict.fromkeys((0x141, 0x341), ALL & ~1),
    0x009: 1,
    0x00A: 3,
    0x00F: 7,
    0x180: ALL,
    0x302: ALL & ~0xF0_0C00,  # the hypervisor's traps, and machine mode's ecall
}
COUNTERS = [*range(0xC00, 0xC20), 0xB00, *range(0xB02, 0xB20)]
# Whether these trap is compared, but not what they hold.
OWN_VALUES = {*COUNTERS, *range(0x323, 0x340), 0x301, 0x320, 0x3A0, 0x3A2, *range(0x3B0, 0x3C0), *range(0xF11, 0xF14)}
# Only one of the two has these: SiFive's, triggers and scountovf; or those of version 1.12, and of AIA.
UNSHARED = {
    *(*range(0x350, 0x354), *range(0x7C0, 0x7C3), *range(0x7A0, 0x7A4), 0xDA0),
    *(0x10A, 0x30A, 0xF15, 0x150, 0x151, 0x15C, 0xDB0, 0x308, 0x309, 0x35C, 0xFB0, 0x3A1, 0x3A3),
}


def csr_word(function, number, rd, rs1):
    return number << 20 | rs1 << 15 | function << 12 | rd << 7 | 0x73


class Cases:
    """Each family's method sets what it needs in the record, and returns the instructions."""

    def __init__(self, family, seed, count, for_qemu):
        self.random, self.for_qemu = random.Random(f"{family} {seed}"), for_qemu
        self.base = LOW if for_qemu else LOW + HIGH
        self.records, self.ignored = np.zeros(count, RECORD), np.zeros(count, RECORD)
        self.code = np.full((count, 4), ECALL, "<u4")
        self.shares = [count * hart // HARTS for hart in range(HARTS + 1)]
        self.notes = []  # what each case is, for messages and for the count of outcomes
        rng = np.random.default_rng(seed)
        for name in ("v", "edges"):
            self.records[name] = rng.integers(0, 256, self.records[name].shape)
        self.ignore_places()
        for number in range(count):
            if number in self.shares:
                self.locked = {}
            self.begin(number)
            words = getattr(self, family)()
            self.code[number, : len(words)] = words
            self.end()

    def ignore_places(self):
        """The bit by which the two memories' addresses differ, and inputs."""
        for name in ("mtvec", "stvec", "mepc", "sepc", "mtval", "stval", "handlers"):
            self.ignored[name] = HIGH
        for name in PMP_ADDRESSES:
            self.ignored[name] = HIGH // 4
        self.ignored["satp"] = HIGH // PAGE
        self.ignored["a"][:, 1] = HIGH
        self.ignored["start"] = self.ignored["entries"] = ALL

    def memory(self, program):
        header = np.zeros((), HEADER_FIELDS)
        header["finisher"] = 0x10_0000 if self.for_qemu else self.base + HEADER
        header["wire"] = (0x1000_0001, 2) if self.for_qemu else (0x2001_0404, 32)  # an empty UART, or a global signal
        header["shares"] = [self.base + RECORDS + RECORD.itemsize * first for first in self.shares]
        frames = np.full(FRAMES * PAGE // 4, ECALL, "<u4")
        memory = bytearray(program)
        for start, part in ((HEADER, header), (CODE, self.code), (ARENA, frames), (RECORDS, self.records)):
            assert len(memory) <= start
            memory += bytes(start - len(memory)) + part.tobytes()
        return memory

    def results_in(self, memory):
        return np.frombuffer(memory, RECORD, len(self.records), RECORDS)

    def one_of(self, *choices):
        return self.random.choice(choices)

    def chance(self, odds):
        return self.random.random() < odds

    def bits(self, mask=ALL):
        return self.random.getrandbits(64) & mask

    def begin(self, number):
        self.record, self.ignore = self.records[number], self.ignored[number]
        self.slot = self.base + CODE + 16 * number
        self.note = {}
        self.notes.append(self.note)
        self.mode = self.one_of(USER, SUPERVISOR, MACHINE)
        self.status = self.bits(SIE | MIE | SPIE | MPIE | SPP | MPRV | SUM | MXR | TVM | TW | TSR) | FS | VS
        self.status |= self.one_of(USER, SUPERVISOR, MACHINE) << 11
        self.views = {}
        self.own_tables = [self.base + OWN_TABLES + PAGE * n for n in range(5)]
        self.tables = None
        for name in ("mcounteren", "scounteren"):
            self.record[name] = self.bits(2**32 - 1)
        for name in ("mepc", "sepc", "mtval", "stval", "mscratch", "sscratch"):
            self.record[name] = self.bits(ALL - 1)
        self.record["mcause"] = self.record["scause"] = 63
        self.record["medeleg"] = self.bits(EXCEPTIONS & ~(1 << MISALIGNED_LOAD))
        self.record["mideleg"] = self.bits(SUPERVISOR_INTERRUPTS)
        self.record["a"] = [self.bits() for _ in range(4)]
        self.record["wires"] = (0, -1, 7, 7)
        self.record["pmpaddr7"], self.record["pmpcfg0"] = 2**45 - 1, (NAPOT | 7) << 56

    def end(self):
        start = self.code_address(self.mode, self.slot)
        if self.mode == MACHINE:
            self.record["start"] = start
        else:
            self.record["mepc"] = start
            self.status = self.status & ~(MPP | MIE | MPRV) | self.mode << 11
        self.record["status"] = self.status
        self.record["mtvec"] = self.base + MACHINE_VECTORS + self.bits(1)
        self.record["stvec"] = self.code_address(SUPERVISOR, self.base + SUPERVISOR_VECTORS) + self.bits(1)
        self.note.update(mode=self.mode, levels=self.tables.levels if self.tables else 0)
        if self.tables:
            self.record["entries"][: len(self.tables.entries)] = np.array(list(self.tables.entries.items()), "<u8")

    def turn_on_paging(self, odds):
        if self.chance(odds):
            self.tables = PageTables(self.random, self.one_of(3, 4, 5), self.own_tables.pop(), self.for_qemu)
            self.record["satp"] = self.tables.satp()

    def code_address(self, mode, physical):
        """Each lower mode sees the whole memory through a page of its own, of a gigabyte."""
        if mode == MACHINE or not self.tables:
            return physical
        if mode not in self.views:
            self.views[mode] = self.tables.pick(self.base, 2)
            self.tables.map(self.views[mode], self.base, 2, V | X | A | (U if mode == USER else 0), self.own_tables)
        return self.views[mode] + physical - self.base

    def raise_interrupts(self):
        self.record["mie"] = self.bits(INTERRUPTS)
        self.record["mip"] = self.bits(SUPERVISOR_INTERRUPTS)
        wires = [self.chance(0.25) for _ in range(4)]
        self.record["wires"] = (wires[0], wires[1] - 1, 7 * (not wires[2]), 7 * (not wires[3]))

    def aim_return(self, word):
        """At the ecall that follows the sret or mret."""
        goal = self.status >> 11 & 3 if word == MRET else self.status >> 8 & 1
        self.record["mepc" if word == MRET else "sepc"] = self.code_address(goal, self.slot + 4)
        if goal != MACHINE:
            self.status &= ~MPRV  # qemu 7.2 does not clear it on the way down

    # The families.

    def system(self):
        self.turn_on_paging(0.5)
        self.status &= ~self.one_of(0, FS, VS)
        sfence = 0x1200_0073 | self.one_of(0, A1) << 15 | self.one_of(0, A2) << 20
        words = {
            "ecall": ECALL,
            "ebreak": EBREAK,
            "wfi": WFI,
            "sret": SRET,
            "mret": MRET,
            "sfence": sfence,
            "reserved": self.one_of(0x20_0073, sfence | A0 << 7, MRET | A0 << 15, ECALL | A0 << 7, 0xFFFF_FFFF),
            "float": 0xF205_8553,  # fmv.d.x fa0, a1
            "vector": 0xC002_7557,  # vsetivli a0, 4, e8, m1, tu, mu
        }
        name = self.note["name"] = self.one_of(*words)
        if name in ("sret", "mret"):
            self.aim_return(words[name])
        elif name == "wfi":  # something must end it
            self.record["mie"] = self.record["mip"] = self.record["mideleg"] = 2
            self.status &= ~SIE
            if self.mode == USER:
                self.record["mie"] = 0
        elif name == "ebreak":  # tval may be 0, as qemu has it, or the pc
            self.ignore["mtval"] = self.ignore["stval"] = ALL
        elif name in ("float", "vector"):
            unit = FS if name == "float" else VS
            self.status = self.status & ~unit | self.bits(unit)
        return [words[name]]

    def interrupts(self):
        """Some are taken at once, and some when an instruction lets them in."""
        self.turn_on_paging(0.3)
        self.raise_interrupts()
        self.record["a"][1] = self.bits(SUPERVISOR_INTERRUPTS | MIE)
        number = self.one_of(0x100, 0x104, 0x144, 0x300, 0x303, 0x304, 0x344)
        words = {"nop": NOP, "sret": SRET, "mret": MRET, "csr": csr_word(self.one_of(2, 3), number, A0, A1)}
        name = self.note["name"] = self.one_of(*words, "csr")
        if name in ("sret", "mret"):
            self.aim_return(words[name])
        return [words[name]]

    def csr(self):
        self.status &= ~self.one_of(0, 0, FS, VS)
        self.mode = self.one_of(self.mode, MACHINE)
        number = self.one_of(*WRITABLE)
        self.record["mip"] = self.bits(SUPERVISOR_INTERRUPTS)
        function = self.one_of(1, 2, 3, 5, 6, 7)
        value = self.bits(WRITABLE[number])
        if number == 0x300:  # which mode a reserved MPP becomes is the hart's choice
            value = value & ~MPP | self.one_of(0, MPP)
        if number == 0x180:  # the supervisor's code must stay where it is
            value = value % 2**60 | (self.one_of(8, 9, 10, self.bits(15)) << 60 if self.mode == MACHINE else 0)
        self.record["a"][1] = value
        self.note["name"] = f"{number:#05x}"
        if number in (0x105, 0x305, 0x141, 0x341):
            self.ignore["a"][[0, 2]] = HIGH
        words = [csr_word(function, number, A0, A1 if function < 4 else value & 31), csr_word(2, number, A2, 0)]
        return [*words, csr_word(1, number, 0, A0)] if number in (0x105, 0x305) else words  # the handlers must stay

    def csr_numbers(self):
        """Which exist, who may read them, and which cannot be written."""
        number = self.one_of(self.bits(0xFFF), self.bits(0xF4F), self.one_of(*COUNTERS), self.one_of(*OWN_VALUES))
        if number in UNSHARED:
            number = 0xF14
        self.note["name"] = "counter" if number in range(0xC00, 0xC20) else "other"
        self.ignore["a"][0] = ALL if number in OWN_VALUES else HIGH
        return [csr_word(1 if number >= 0xC00 and self.chance(0.2) else 2, number, A0, 0)]

    def paging(self):
        self.turn_on_paging(1)
        return self.access()

    def protection(self):
        self.turn_on_paging(0.3)
        self.set_regions(locks=0)
        return self.access(faults=0)

    def locks(self):
        """A lock lasts for the rest of a hart's share."""
        self.set_regions(locks=HARTS / len(self.records))
        return self.access(faults=0)

    # The PMP.

    def set_regions(self, locks):
        """The last region lets the lower modes run, and may give them all else too. Only the frames get locked."""
        pages = FRAMES if locks else 2 * FRAMES
        settings = []
        for region, name in enumerate(PMP_ADDRESSES[:7]):
            # qemu's grain is four bytes, so a range must not start at what was written for a power of two.
            may_be_range = region > 0 and settings[-1] & NAPOT != NAPOT
            may_be_power = self.locked.get(region + 1, 0) & NAPOT != TOR
            matching = self.one_of(OFF, TOR if may_be_range else OFF, NAPOT if may_be_power else OFF)
            size = self.one_of(1, 1, 2, 4) if matching == NAPOT else 1
            start = self.base + ARENA + PAGE * self.random.randrange(0, pages, size)
            self.record[name] = start // 4 + (size * PAGE // 8 - 1 if matching == NAPOT else 0)
            setting = matching | self.one_of(0, 1, 3, 4, 5, 7) | (LOCKED if self.chance(locks / 2) else 0)
            self.record["pmpcfg0"] |= np.uint64(setting << 8 * region)
            if setting & LOCKED:
                self.locked.setdefault(region, setting)
            settings.append(self.locked.get(region, setting))
        if self.chance(0.3):
            self.record["pmpaddr7"] = self.base // 4 + ARENA // 8 - 1

    # Accesses.

    def access(self, faults=0.08):
        kinds = (self.load, self.store, self.atomic, self.vector_load, self.vector_store, self.fetch)
        kind = self.one_of(*kinds)
        self.note["name"] = kind.__name__
        uses_mprv = self.mode == MACHINE and self.status & MPRV and kind != self.fetch
        self.note["uses_mprv"] = bool(uses_mprv)
        as_mode = self.status >> 11 & 3 if uses_mprv else self.mode
        physical = self.base + ARENA + PAGE * self.random.randrange(FRAMES - 1)
        # With no memory there, qemu gives an atomic a load's fault, shortens vl as it traps, and aborts in a fetch.
        misses = kind in (self.load, self.store, self.vector_store) and self.chance(0.05)
        if self.tables and as_mode != MACHINE:
            page = self.map_two_pages(physical, as_mode, faults, misses)
        else:
            page = NOTHING if misses else physical
        offset, words = kind()
        self.record["a"][1] = (page + offset) % 2**64
        return words

    def map_two_pages(self, physical, mode, faults, misses):
        level = self.note["level"] = self.one_of(0, self.random.randrange(self.tables.levels))
        page = self.tables.pick(physical, level)
        frames = [self.base + ARENA + PAGE * (FRAMES + n) for n in range(FRAMES)]
        self.random.shuffle(frames)
        second = NOTHING if misses else self.base + ARENA + PAGE * self.random.randrange(FRAMES)
        for address, frame in ((page, physical), (page + PAGE, physical + PAGE if level else second)):
            flags = V | R | W | X | A | D | self.one_of(0, G) | (U if mode == USER else 0)
            if faults and self.chance(0.5):
                flags ^= self.one_of(U, U, W, X, W | X, R | W, R | W, A, D)
            self.tables.map(address, frame, level, flags, frames, faults)
        if faults and self.chance(0.04):  # no longer canonical
            page ^= 1 << self.random.randrange(12 + 9 * self.tables.levels, 64)
        return page

    def near_the_edge(self, size):
        """qemu carries out misaligned loads and stores, where this hart traps, so there are none."""
        return PAGE + self.random.randrange(-64, 64, size)

    def load(self):
        function, opcode = self.one_of(*((n, 0x03) for n in range(7)), (2, 0x07), (3, 0x07))
        return self.near_the_edge(1 << function % 4), [A1 << 15 | function << 12 | A0 << 7 | opcode]

    def store(self):
        function, opcode = self.one_of(*((n, 0x23) for n in range(4)), (2, 0x27), (3, 0x27))
        return self.near_the_edge(1 << function), [A0 << 20 | A1 << 15 | function << 12 | opcode]

    def atomic(self):
        width = self.one_of(2, 3)
        word = A1 << 15 | width << 12 | 0x2F
        if self.chance(0.3):  # lr, and an sc that succeeds: qemu does not check the rights of one that fails
            words = [2 << 27 | word | A0 << 7, 3 << 27 | A2 << 20 | word | A3 << 7]
        else:
            words = [self.one_of(1, *range(0, 32, 4)) << 27 | A2 << 20 | word | A0 << 7]
        return self.near_the_edge(1 << width) - (self.one_of(1, 2) if self.chance(0.1) else 0), words

    def vector_transfer(self, opcode, variants):
        """From the first page into the second, in v2 and v3, with the mask in v0 and the indices in v1."""
        size, addressing, fields = self.bits(3), self.one_of(0, 0, 2, 3), self.one_of(1, 1, 2)
        step = fields << size
        count = self.random.randint(2, 64 // step)
        self.record["vl"], self.record["vtype"] = count, size << 3
        self.record["vstart"] = self.one_of(0, 0, self.random.randrange(count))
        self.note.update(vl=count, vstart=int(self.record["vstart"]))
        offset = PAGE - (self.random.randint(1, count * fields) << size)
        rs2, is_plain = (self.one_of(*variants), 0, A2, 1)[addressing], self.bits(1)
        if addressing == 0 and rs2 == FAULT_ONLY_FIRST:  # a hart may load a part of the segment that faults, or none
            offset -= (offset - PAGE) % step
        if addressing == 2:
            self.record["a"][2] = step
        if addressing == 3:
            self.record["v"][1].view(f"<u{1 << size}")[:count] = self.random.sample(range(0, count * step, step), count)
        word = (fields - 1) << 29 | addressing << 26 | is_plain << 25 | rs2 << 20 | A1 << 15 | 2 << 7 | opcode
        return offset, [word | (0, 5, 6, 7)[size] << 12]

    def vector_load(self):
        return self.vector_transfer(0x07, (0, FAULT_ONLY_FIRST))

    def vector_store(self):
        return self.vector_transfer(0x27, (0,))

    def fetch(self):
        """A jump to an ecall, or to increments that run on into the second page. One may lie in both."""
        jump = [A1 << 15 | 0x67]
        if self.locked or self.chance(0.3):  # a locked frame's edges keep older bytes
            return self.one_of(PAGE // 2, PAGE + PAGE // 2), jump
        before = self.one_of(2, 4, 6, 8)
        self.note["name"] = "fetch_across" if before % 4 else "fetch"
        code = np.array([0x0015_0513] * 3 + [ECALL], "<u4").view("u1")  # addi a0, a0, 1
        self.record["edges"][:, 1, -before:] = code[:before]
        self.record["edges"][:, 0, : len(code) - before] = code[before:]
        return PAGE - before, jump
