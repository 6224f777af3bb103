#compdef hawser mpirun mpiexec mpirun_rsh mpirun.hawser mpiexec.hawser mpirun_rsh.hawser

local subject=mpirun program=${~${(Q)words[1]}}
local -a specifications

# Another MPI's mpirun has other options.
if [[ ! -x ${program:c:A:h}/hawser ]]; then
    _default
    return
fi

if [[ $service == hawser ]]; then
    subject=hawser
    if ((CURRENT > 2)); then
        subject="hawser $words[2]"
        shift words
        ((CURRENT--))
    fi
else
    # Each colon starts another program, with options of its own.
    local colon=${words[(Ib:CURRENT-1:):]}
    if ((colon)); then
        words[2,colon]=()
        ((CURRENT -= colon - 1))
    fi
fi

case $subject in
# @cases@
esac
_arguments -S : $specifications
