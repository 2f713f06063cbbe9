"""The gauge, the ledger, topics and the policy's decisions. No I/O and no clock."""
