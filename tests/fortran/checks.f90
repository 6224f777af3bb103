! What the Fortran test programs share.
module checks
  implicit none
  integer :: rank, ranks, left, right
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (holds) return
    print '(a, i0, 2a)', 'rank ', rank, ' failed: ', what
    error stop 1
  end subroutine

  subroutine find_neighbours()
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
  end subroutine
end module
