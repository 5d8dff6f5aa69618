"""What a user could change, tried by replaying the traffic with that change."""
