# A p150 for TT-Metal's mock cluster, where nothing executes: the baseline for opening a device.
arch: {0: blackhole}
chips: {}
chip_unique_ids: {0: 1}
ethernet_connections: []
ethernet_connections_to_remote_devices: []
chips_with_mmio: [{0: 0}]
io_device_type: PCIe
harvesting:
  0:
    noc_translation: true
    harvest_mask: 0xc0
    dram_harvesting_mask: 0
    eth_harvesting_mask: 0x120
    pcie_harvesting_mask: 2
    l2cpu_harvesting_mask: 0
boards:
  - [{board_id: 0x40000000000}, {board_type: p150}, {chips: [0]}]
asic_locations: {0: 0}
