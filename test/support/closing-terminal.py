"""closing-terminal.py PATTERN PROGRAM...: runs PROGRAM on a terminal, which closes when PATTERN has been shown.

Prints the exit code, or minus the signal that ended the program.
"""
import os, pty, re, sys

pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
shown = b''
try:
    while not re.search(sys.argv[1].encode(), shown):
        shown += os.read(terminal, 4096)
except OSError:
    sys.exit('ended early:\n' + shown.decode())
os.close(terminal)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
