// The text in which the Python package describes a card to the library.
#pragma once

#include "chips/card.h"

namespace ttcpu {

/// Records end with ';', and their fields, which are decimal numbers, are joined by ','. The first is the format's
/// version, the chips' PCI device id, and how many are on PCI Express, how many there are, and how many links.
/// A chip is Die's fields, with a mask for the DRAM bank. A link is two chips with their channels, and whether it is
/// up.
Card parse_wiring(std::string_view name, std::string_view text);

}  // namespace ttcpu
