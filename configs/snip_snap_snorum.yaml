# Snip Snap Snorum
game: snip_snap_snorum
total_steps: 6_000_000
network:
  ignore: [played_0, played_1, played_2, played_3, run_card, run_length, turn, opener]
