import pytest

from tests.support.study_files import load, refusal, write

LIKES = "kind: relation\nrelation: {relations: {likes: [person, person]}%s}\n"
ALL_ENTRIES = {"likes a a": 0, "likes a b": 1, "likes b a": 0, "likes b b": 1}


def entries(objects):
    found = {}
    for position, *arguments, link in objects.values.tolist():
        relation = objects.relations[position]
        names = [objects.domains[d].entities[index] for d, index in zip(relation.domains, arguments, strict=False)]
        assert set(arguments[len(names) :]) <= {-1}
        found[" ".join([relation.name, *names])] = link
    assert len(found) == len(objects)
    return found


def likes(folder, content, source="", settings="", more=""):
    write(folder / "l.csv", content)
    text = LIKES % settings + f"conditions: {{a: {{train: {{path: l.csv, {source}}}}}}}\n{more}"
    return load(folder, text).conditions


@pytest.mark.parametrize(
    ("content", "source"),
    [
        ("who,whom,liked\na,a,0\na,b,1\nb,a,no\nb,b,1E+00\n", ""),
        ("link;who;whom\n0;a;a\n1;a;b\n0;b;a\n1;b;b\n", ""),
        ("whom,who,rt,said\na,a,3,0\nb,a,3,1\na,b,3,0\nb,b,3,1\n", "arguments: [who, whom], link: said"),
        ("who,whom\na,b\nb,b\n", "layout: ones"),
        ("a,b\nb,b\n", "layout: ones, header: [who, whom]"),
        (",b,a\na,1,0\nb,1,0\n", "layout: matrix"),
    ],
)
def test_every_layout_gives_the_same_entries(tmp_path, content, source):
    assert entries(likes(tmp_path, content, source)["a"].train) == ALL_ENTRIES


def test_a_bare_matrix_numbers_its_entities_and_may_lack_entries(tmp_path):
    train = likes(tmp_path, "0,NA\n1,1\n", "layout: matrix")["a"].train
    assert entries(train) == {"likes 1 1": 0, "likes 2 1": 1, "likes 2 2": 1}


def test_self_links_can_be_left_out(tmp_path):
    train = likes(tmp_path, "who,whom\na,b\n", "layout: ones", ", self_links: false")["a"].train
    assert entries(train) == {"likes a b": 1, "likes b a": 0}


def test_ones_imply_no_zero_for_a_test_item_or_a_new_entity(tmp_path):
    more = "test: {rows: [[b, a], [c, a]]}"
    condition = likes(tmp_path, "who,whom\na,b\nb,b\n", "layout: ones", more=more)["a"]
    assert entries(condition.train) == {"likes a a": 0, "likes a b": 1, "likes b b": 1}
    assert entries(condition.test) == {"likes b a": 1, "likes c a": 1}
    assert condition.test.names == ("likes(b,a)", "likes(c,a)")
    assert condition.train.domains == condition.test.domains


def test_relations_of_several_arities(tmp_path):
    write(tmp_path / "r.csv", "relation,first,second,third,link\ngives,a,b,cup,1\ntall,a,,,0\n")
    study = load(
        tmp_path,
        """
        kind: relation
        relation: {relations: {tall: [person], gives: [person, person, thing]}, entities: {person: [z, b, a]}}
        data: r.csv
        test: {relation: tall, rows: {b_is_short: [b, 0]}}
        """,
    )
    condition = study.conditions["all"]
    assert entries(condition.train) == {"gives a b cup": 1, "tall a": 0}
    assert (condition.train.domains[0].entities, condition.test.names) == (("z", "b", "a"), ("b_is_short",))
    assert condition.test.values.tolist() == [[0, 1, -1, -1, 0]]


def test_ones_give_up_a_test_items_link_as_they_do_its_absence(tmp_path):
    condition = likes(tmp_path, "who,whom\na,b\nb,b\n", "layout: ones", more="test: {rows: [[a, b, 1], [b, a, 0]]}")[
        "a"
    ]
    assert entries(condition.train) == {"likes a a": 0, "likes b b": 1}


@pytest.mark.parametrize(
    "content", ["who,whom,link\na,b,1\nb,a,1\na,c,0\nc,a,0\n", "who,whom,link\na,b,1\na,b,1\na,c,0\na,c,0\n"]
)
def test_a_hidden_entries_mirror_and_copies_leave_training(tmp_path, content):
    for fold in likes(tmp_path, content, settings=", hold_out: {folds: 4}").values():
        [hidden] = fold.test.values[:, 1:3].tolist()
        assert [set(pair) == set(hidden) for pair in fold.train.values[:, 1:3].tolist()] == [False, False]


def test_held_out_links_leave_training(tmp_path):
    folds = likes(tmp_path, "who,whom\na,b\nb,b\n", "layout: ones", ", hold_out: {folds: 2}")
    for fold in folds.values():
        assert (len(fold.train), entries(fold.train) | entries(fold.test)) == (2, ALL_ENTRIES)
    assert entries(folds["a_fold1"].test) | entries(folds["a_fold2"].test) == ALL_ENTRIES


@pytest.mark.parametrize(
    ("content", "source", "settings", "message"),
    [
        ("who,whom,link\na,b,2\n", "", "", "l.csv, row 2, column 'link': a link is 0 or 1, not '2'"),
        (",a,b\na,0,1\nb,0.5,1\n", "layout: matrix", "", "l.csv, row 3, column 'a': a link is 0 or 1"),
        (",a,a\na,0,1\n", "layout: matrix", "", "columns of a matrix must each have a name"),
        ("who,whom\na,b\n", "layout: ones, repeat: 2", "", "row 2: this link is there twice"),
        (",A,B\na,0,1\n", "layout: matrix", "", "row 2: 'A' is also spelled 'a'"),
        ("who,whom\na,b\n", "", "", "layout: ones"),
        (",a,b,c,d\na,0,1,1,0\n", "", "", "say `layout: matrix`"),
        ("a,b\nb,b\n", "layout: ones", "", "If it is no header"),
        ("who,whom,link\na,,1\n", "", "", "row 2, column 'whom': an argument is empty"),
        ("who,whom,link\na,c,1\n", "", ", entities: {person: [a, b]}", "row 2: 'c' is not in relation.entities"),
        ("relation,who,whom,link\nlikse,a,b,1\n", "", "", "Did you mean 'likes'?"),
    ],
)
def test_bad_relations_are_refused(tmp_path, content, source, settings, message):
    assert message in refusal(likes, tmp_path, content, source, settings)
