// A forked child has neither the card's memory nor its threads, nor TT-Metal's.
#pragma once

namespace ttcpu::forks {

/// In a child, as it starts: its parent had a card. It can then still end, though TT-Metal could not close down.
void leave_card_to_parent();

bool has_parents_card();

}  // namespace ttcpu::forks
