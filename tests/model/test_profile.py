from bot.model.profile import MAX_DEPTH, MAX_NAME, MAX_STACKS, Function, Profile


def test_a_deep_stack_keeps_its_root_and_its_innermost_functions():
    profile = Profile.of("", "", [{tuple(Function(f"f{depth}") for depth in range(1000)): 1}])
    names = [profile.functions[frame].name for frame in profile.stacks[0]]
    assert (len(names), names[0], names[-2:]) == (MAX_DEPTH, "f0", ["f998", "f999"])


def test_too_many_stacks_are_shortened_without_losing_their_cost():
    caller, leaf = Function("parse", own=True), Function("x" * 9999)
    profile = Profile.of("", "", [{(caller, Function(f"f{each}"), leaf): 1 for each in range(MAX_STACKS + 1)}])
    assert len(profile.stacks) <= MAX_STACKS
    assert profile.costs.sum() == MAX_STACKS + 1
    assert max(len(each.name) for each in profile.functions) == MAX_NAME
