import work


def time_work(kind):
    getattr(work, kind)()


time_work.params = list(work.SIZES)
