"""What the default branch's earlier runs predict about the next one."""
