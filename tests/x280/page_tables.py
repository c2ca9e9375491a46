"""Seeded random page tables of Sv39, Sv48 and Sv57, with their faults."""

PAGE = 4096
V, R, W, X, U, G, A, D = (1 << bit for bit in range(8))


def span(level):
    return PAGE << 9 * level


class PageTables:
    """`entries` has each entry by its physical address. Each call to `pick` takes another entry of the root."""

    def __init__(self, random, levels, root, for_qemu):
        self.random, self.levels, self.root, self.for_qemu = random, levels, root, for_qemu
        self.entries, self.tables = {}, {}
        self.tops = random.sample([*range(0, 254, 2), *range(256, 510, 2)], 3)  # a second page may take the odd one

    def satp(self):
        return (self.levels + 5) << 60 | self.random.getrandbits(16) << 44 | self.root // PAGE

    def pick(self, physical, level):
        """A virtual address that a page of that level can lead there."""
        top = span(self.levels - 1)
        index = self.tops.pop()
        within = self.random.choice([self.random.randrange(top), self.random.randrange(top), top - 1])
        address = (index - 512 * (index >= 256)) * top + within
        return (address - address % span(level) + physical % span(level)) % 2**64

    def map(self, address, physical, level, flags, frames, faults=0.0):
        """New tables are taken from `frames`. Each new entry is spoilt with a chance of `faults`."""
        table = self.root
        for at in range(self.levels - 1, level - 1, -1):
            place = table + 8 * (address // span(at) % 512)
            if place not in self.entries:
                is_spoilt = self.random.random() < faults
                if at == level:
                    self.entries[place] = self.leaf(physical - physical % span(at), at, flags, is_spoilt)
                else:
                    self.tables[place] = frames.pop()
                    self.entries[place] = self.pointer(self.tables[place], is_spoilt)
            table = self.tables.get(place)

    def reserved_bit(self):
        return 1 << self.random.randrange(54, 64)

    def pointer(self, table, is_spoilt):
        entry = table >> 2 | self.random.getrandbits(2) << 8 | self.random.choice([V, V | G])
        return entry ^ (self.random.choice([V, W, U, A, D, self.reserved_bit()]) if is_spoilt else 0)

    def leaf(self, frame, level, flags, is_spoilt):
        entry = frame >> 2 | self.random.getrandbits(2) << 8 | flags
        if is_spoilt:
            misaligned = entry | 1 << 10 + self.random.randrange(9 * level or 1) if level else entry
            too_deep = entry if level else entry & ~(R | W | X | U | A | D)
            choices = [entry & ~V, entry & ~R | W, entry | self.reserved_bit(), misaligned, misaligned, too_deep]
            entry = self.random.choice(choices)
        # qemu sets A and D where the X280 faults, so it gets an entry that faults at the same accesses.
        if self.for_qemu and not entry & A:
            entry &= ~V
        if self.for_qemu and not entry & D and entry & R:
            entry &= ~W
        return entry
