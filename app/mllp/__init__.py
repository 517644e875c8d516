"""MLLP: HL7 v2 messages and their ACKs over TCP."""
